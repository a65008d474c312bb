{{- define "naming.metadata" -}}
metadata:
  name: {{ .Release.Name }}-{{ .Chart.Name }}
  labels:
    helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version }}
    app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* A ConfigMap that shows the values that a chart sees. */}}
{{- define "naming.values" -}}
apiVersion: v1
kind: ConfigMap
{{ include "naming.metadata" . }}
data:
  values: {{ toJson .Values | quote }}
{{- end }}
