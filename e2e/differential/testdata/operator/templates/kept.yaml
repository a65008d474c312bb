apiVersion: v1
kind: ConfigMap
metadata:
  name: kept-{{ .Release.Revision }}
  annotations:
    helm.sh/resource-policy: keep
