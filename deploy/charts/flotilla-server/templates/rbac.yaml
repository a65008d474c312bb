{{- $v := .Values }}
{{- $wide := include "flotilla.wideName" . }}
{{- if not $v.serviceAccount.name }}
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "flotilla.metadata" . | nindent 2 }}
rules:
  # Kubernetes can't limit creating to a name.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  - apiGroups: [""]
    resources: [secrets]
    resourceNames: [{{ $v.keySecret | quote }}, {{ $v.adminSecret | quote }}]
    verbs: [get, update]
  {{- with get (dict "secret" "secrets" "configmap" "configmaps" "crd" "records") $v.storage.driver }}
  - apiGroups: [{{ ternary "storage.flotilla.sh" "" (eq . "records") | quote }}]
    resources: [{{ . }}]
    verbs: [get, list, create, update, delete]
  {{- end }}
---
{{ include "flotilla.binding" (dict "root" . "name" .Release.Name "namespace" .Release.Namespace "kind" "Role") }}

{{- if and (eq $v.storage.driver "crd") $v.storage.installCRD }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ printf "%s:crd" $wide | quote }}
  labels:
    {{- include "flotilla.labels" . | nindent 4 }}
rules:
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [create]
---
{{ include "flotilla.binding" (dict "root" . "name" (printf "%s:crd" $wide) "kind" "ClusterRole") }}
{{- end }}

{{- if $v.localCluster }}
---
# A chart may hold any kind of object, roles among them.
{{ include "flotilla.binding" (dict "root" . "name" $wide "kind" "ClusterRole" "role" "cluster-admin") }}
{{- end }}
{{- end }}
