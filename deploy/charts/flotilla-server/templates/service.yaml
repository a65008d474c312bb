{{- $service := .Values.service }}
{{- $onNodes := ne $service.type "ClusterIP" }}
apiVersion: v1
kind: Service
metadata:
  {{- include "flotilla.metadata" . | nindent 2 }}
  {{- with $service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ $service.type }}
  {{- if and (eq $service.type "LoadBalancer") $service.loadBalancerSourceRanges }}
  loadBalancerSourceRanges:
    {{- toYaml $service.loadBalancerSourceRanges | nindent 4 }}
  {{- end }}
  selector:
    {{- include "flotilla.selector" . | nindent 4 }}
  # The probe port asks for no credential, so it is not among these. A service
  # mesh would take the name grpc for plain HTTP/2, and both ports carry TLS.
  ports:
    - name: grpc
      port: 44134
      targetPort: grpc
      appProtocol: tcp
      {{- if and $onNodes $service.nodePort }}
      nodePort: {{ int $service.nodePort }}
      {{- end }}
    {{- if not .Values.nats.url }}
    - name: nats
      port: 4222
      targetPort: nats
      appProtocol: tcp
      {{- if and $onNodes $service.natsNodePort }}
      nodePort: {{ int $service.natsNodePort }}
      {{- end }}
    {{- end }}
