# An account for flotilla-agent, so that it need not use a person's credentials.
# It is bound to cluster-admin, as a chart may hold any kind of object.
apiVersion: v1
kind: Namespace
metadata:
  name: flotilla-system
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: flotilla-agent
  namespace: flotilla-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: flotilla-agent
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: cluster-admin
subjects:
  - kind: ServiceAccount
    name: flotilla-agent
    namespace: flotilla-system
