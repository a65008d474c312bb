{{- $storage := .Values.storage }}
# Where the history is, so that flotilla init finds it again after a reset.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-storage
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "flotilla.labels" . | nindent 4 }}
  annotations:
    helm.sh/resource-policy: keep
data:
  values.json: {{ pick .Values "storage" "blobs" "keySecret" "adminSecret" | toJson | quote }}
{{- if and (eq $storage.driver "sqlite") (not $storage.existingClaim) }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "flotilla.metadata" . | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with $storage.className }}
  storageClassName: {{ . | quote }}
  {{- end }}
  resources:
    requests:
      storage: {{ $storage.size | quote }}
{{- end }}
