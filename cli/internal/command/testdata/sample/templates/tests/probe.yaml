apiVersion: v1
kind: ConfigMap
metadata:
  name: probe
  annotations:
    helm.sh/hook: test
