{{- define "services.metadata" -}}
metadata:
  name: {{ .name }}
  labels:
    app.kubernetes.io/name: {{ .name }}
    app.kubernetes.io/instance: {{ .release }}
{{- end }}

{{- range $i := until (int .Values.count) }}
{{- $name := printf "service-%d" $i }}
{{- $metadata := include "services.metadata" (dict "name" $name "release" $.Release.Name) }}
---
apiVersion: v1
kind: ServiceAccount
{{ $metadata }}
---
apiVersion: v1
kind: ConfigMap
{{ $metadata }}
data:
  LOG_LEVEL: info
  UPSTREAM: http://service-{{ mod (add1 $i) $.Values.count }}
---
apiVersion: v1
kind: Secret
{{ $metadata }}
data:
  TOKEN: {{ sha256sum $name | b64enc }}
---
apiVersion: v1
kind: Service
{{ $metadata }}
spec:
  selector:
    app.kubernetes.io/name: {{ $name }}
  ports:
    - name: http
      port: 80
      targetPort: http
---
apiVersion: apps/v1
kind: Deployment
{{ $metadata }}
spec:
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: {{ $name }}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: {{ $name }}
    spec:
      serviceAccountName: {{ $name }}
      containers:
        - name: main
          image: registry.example/{{ $name }}:{{ get $.Values.tags $name | default $.Values.tag }}
          ports:
            - name: http
              containerPort: 8080
          envFrom:
            - configMapRef:
                name: {{ $name }}
            - secretRef:
                name: {{ $name }}
          readinessProbe:
            httpGet:
              path: /ready
              port: http
          resources:
            requests:
              cpu: 50m
              memory: 64Mi
{{- end }}
