apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  value: {{ .Values.value | quote }}
{{- if .Values.extra }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-extra
{{- end }}
{{- with .Values.password }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ $.Release.Name }}
stringData:
  password: {{ quote . }}
{{- end }}
{{- with .Values.workload }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $.Release.Name }}
spec:
  selector:
    matchLabels: {app: {{ $.Release.Name }}}
  template:
    metadata:
      labels: {app: {{ $.Release.Name }}}
      annotations: {testbed.flotilla.sh/outcome: {{ . }}}
    spec:
      containers: [{name: main, image: "app:1"}]
{{- end }}
{{- range $name, $events := dict "hook" "post-install,post-upgrade" "test" "test" }}
{{- with get $.Values $name }}
---
apiVersion: v1
kind: Pod
metadata:
  name: {{ $name }}
  annotations:
    helm.sh/hook: {{ $events }}
    testbed.flotilla.sh/outcome: {{ . }}
spec:
  restartPolicy: Never
  serviceAccountName: {{ $.Values.account }}
  containers: [{name: main, image: "app:1"}]
{{- end }}
{{- end }}
