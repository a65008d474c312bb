apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "storefront.name" . }}
  labels:
    {{- include "storefront.labels" . | nindent 4 }}
automountServiceAccountToken: false
