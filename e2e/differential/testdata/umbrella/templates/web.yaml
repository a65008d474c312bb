apiVersion: apps/v1
kind: Deployment
{{ include "naming.metadata" . }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: web
          image: registry.example/web:{{ .Chart.AppVersion }}
---
apiVersion: v1
kind: Service
{{ include "naming.metadata" . }}
spec:
  type: NodePort
  selector: {app: web}
  ports:
    - port: 80
---
{{ include "naming.values" . }}
