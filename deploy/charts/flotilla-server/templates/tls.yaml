{{- if .Values.tls.cert }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ include "flotilla.tlsSecret" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "flotilla.labels" . | nindent 4 }}
type: kubernetes.io/tls
data:
  tls.crt: {{ .Values.tls.cert | b64enc }}
  tls.key: {{ .Values.tls.key | b64enc }}
  {{- with .Values.tls.clientCA }}
  ca.crt: {{ . | b64enc }}
  {{- end }}
{{- end }}
