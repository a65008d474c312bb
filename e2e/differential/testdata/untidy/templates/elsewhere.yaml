apiVersion: v1
kind: ConfigMap
metadata:
  name: hook-elsewhere
  namespace: kube-public
  annotations:
    helm.sh/hook: post-install, post-rollback
    helm.sh/hook-delete-policy: hook-succeeded
    helm.sh/hook-weight: "+1"
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: levers.example.com
  annotations:
    helm.sh/hook: pre-install, pre-upgrade
    helm.sh/hook-delete-policy: before-hook-creation, hook-succeeded
spec:
  group: example.com
  scope: Cluster
  names: {kind: Lever, plural: levers}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
