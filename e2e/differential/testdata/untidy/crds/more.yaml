# Not everything in crds/ is a CRD.
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: from-crds
---
