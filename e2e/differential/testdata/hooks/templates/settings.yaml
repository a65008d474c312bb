apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
data:
  revision: {{ quote .Release.Revision }}
