{{- $v := .Values }}
{{- $wide := include "flotilla.wideName" . }}
{{- $impersonates := or $v.defaultServiceAccount $v.impersonateUsers }}
{{- if not $v.serviceAccount.name }}
# The agent's identity, journals and Lease.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "flotilla.metadata" . | nindent 2 }}
rules:
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, list, watch, create, update]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get, create, update]
---
{{ include "flotilla.binding" (dict "root" . "name" .Release.Name "namespace" .Release.Namespace "kind" "Role") }}

{{- if or $v.namespaces $v.rbac.rules $impersonates }}
{{- range $namespace := $v.namespaces | default (list "") }}
{{- $kind := ternary "ClusterRole" "Role" (empty $namespace) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  name: {{ printf "%s:releases" $wide | quote }}
  {{- with $namespace }}
  namespace: {{ . | quote }}
  {{- end }}
  labels:
    {{- include "flotilla.labels" $ | nindent 4 }}
rules:
  {{- if $v.rbac.rules }}
  {{- toYaml $v.rbac.rules | nindent 2 }}
  {{- else if $impersonates }}
  - apiGroups: [""]
    resources: [serviceaccounts]
    verbs: [impersonate]
  # Helm's records are watched, and releases' objects are read for drift.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [watch]
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: [get, list]
  - apiGroups: [""]
    resources: [events]
    verbs: [create]
  {{- else }}
  - apiGroups: ["*"]
    resources: ["*"]
    verbs: ["*"]
  {{- end }}
---
{{ include "flotilla.binding" (dict "root" $ "name" (printf "%s:releases" $wide) "namespace" $namespace "kind" $kind) }}
{{- end }}
{{- else }}
---
# A chart may hold any kind of object, roles among them.
{{ include "flotilla.binding" (dict "root" . "name" $wide "kind" "ClusterRole" "role" "cluster-admin") }}
{{- end }}

{{- if $v.impersonateUsers }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ printf "%s:users" $wide | quote }}
  labels:
    {{- include "flotilla.labels" . | nindent 4 }}
rules:
  - apiGroups: [""]
    resources: [users, groups]
    verbs: [impersonate]
    {{- with $v.rbac.impersonable }}
    resourceNames:
      {{- toYaml . | nindent 6 }}
    {{- end }}
---
{{ include "flotilla.binding" (dict "root" . "name" (printf "%s:users" $wide) "kind" "ClusterRole") }}
{{- end }}
{{- end }}
