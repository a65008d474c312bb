apiVersion: v1
kind: PersistentVolumeClaim
{{ include "naming.metadata" . }}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: {{ .Values.size }}
