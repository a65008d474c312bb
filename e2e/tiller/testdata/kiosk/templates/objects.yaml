apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-settings
data:
  greeting: {{ .Values.greeting | quote }}
  {{- if .Values.extras }}
  farewell: bye
  {{- end }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {app: {{ .Release.Name }}}
  template:
    metadata:
      labels: {app: {{ .Release.Name }}}
    spec:
      containers:
        - name: main
          image: kiosk.invalid/kiosk
          {{- if .Values.extras }}
          livenessProbe:
            httpGet: {path: /, port: 80}
        - name: sidecar
          image: kiosk.invalid/sidecar
          {{- end }}
{{- if .Values.extras }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}-extra
stringData:
  key: value
{{- end }}
