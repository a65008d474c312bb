apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "storefront.name" . }}
  labels:
    {{- include "storefront.labels" . | nindent 4 }}
data:
  index.html: {{ printf "<!doctype html><h1>%s</h1>" (html .Values.greeting) | quote }}
