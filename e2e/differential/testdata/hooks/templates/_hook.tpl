{{/* A hook of any kind. It takes: root, kind, name, events, weight and policy. */}}
{{- define "hooks.hook" }}
---
apiVersion: {{ eq .kind "Job" | ternary "batch/v1" "v1" }}
kind: {{ .kind }}
metadata:
  name: {{ .name }}
  labels:
    revision: {{ quote .root.Release.Revision }}
  annotations:
    helm.sh/hook: {{ .events }}
    {{- with .weight }}
    helm.sh/hook-weight: {{ quote . }}
    {{- end }}
    {{- with .policy }}
    helm.sh/hook-delete-policy: {{ . }}
    {{- end }}
{{- $outcome := eq .name .root.Values.failing | ternary "testbed.flotilla.sh/outcome: fail" "purpose: succeed" }}
{{- $pod := "{restartPolicy: Never, containers: [{name: main, image: registry.example/hook}]}" }}
{{- if eq .kind "Pod" }}
    {{ $outcome }}
spec: {{ $pod }}
{{- else if eq .kind "Job" }}
spec:
  backoffLimit: 0
  template:
    metadata:
      annotations:
        {{ $outcome }}
    spec: {{ $pod }}
{{- end }}
{{- end }}
