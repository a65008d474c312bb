apiVersion: v1
kind: List
items:
  - apiVersion: rbac.authorization.k8s.io/v1
    kind: ClusterRole
    metadata:
      name: {{ .Release.Namespace }}
      namespace: {{ .Release.Namespace }}
    rules:
      - {apiGroups: [example.com], resources: [gadgets], verbs: [get]}
  - apiVersion: v1
    kind: ServiceAccount
    metadata:
      name: {{ .Release.Namespace }}
      namespace: kube-public
  {{- if .Release.IsInstall }}
  - apiVersion: v1
    kind: ConfigMap
    metadata:
      name: only-at-first
  {{- end }}
