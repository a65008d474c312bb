apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-prepare
  annotations:
    helm.sh/hook: pre-install,pre-upgrade,pre-rollback
    helm.sh/hook-weight: "-5"
    helm.sh/hook-delete-policy: hook-failed,before-hook-creation
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: {{ .Release.Name }}s.kiosk.example.com
  annotations:
    helm.sh/hook: crd-install
spec:
  group: kiosk.example.com
  names: {kind: {{ title .Release.Name }}, plural: {{ .Release.Name }}s}
  scope: Namespaced
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
{{- range list "success" "failure" }}
---
apiVersion: v1
kind: Pod
metadata:
  name: {{ $.Release.Name }}-{{ . }}
  annotations:
    helm.sh/hook: test-{{ . }}
spec:
  containers:
    - {name: test, image: kiosk.invalid/test}
{{- end }}
