{{- define "pod" -}}
{restartPolicy: Never, containers: [{name: main, image: registry.example/hook}]}
{{- end -}}
# Once this one has succeeded, only the journal knows that it ran.
apiVersion: batch/v1
kind: Job
metadata:
  name: pre-hook
  labels: {stamp: {{ .Chart.Version }}}
  annotations:
    helm.sh/hook: pre-install,pre-upgrade,pre-rollback,pre-delete
    helm.sh/hook-delete-policy: hook-succeeded
spec:
  template:
    spec: {{ include "pod" . }}
---
# The next two stay until their next run, by the default policy.
apiVersion: batch/v1
kind: Job
metadata:
  name: post-hook
  labels: {stamp: {{ .Chart.Version }}}
  annotations:
    helm.sh/hook: post-install,post-upgrade,post-rollback,post-delete
spec:
  template:
    spec: {{ include "pod" . }}
---
apiVersion: v1
kind: Pod
metadata:
  name: test-hook
  labels: {stamp: {{ .Chart.Version }}}
  annotations:
    helm.sh/hook: test
spec: {{ include "pod" . }}
