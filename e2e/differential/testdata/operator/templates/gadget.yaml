{{- if .Capabilities.APIVersions.Has "example.com/v1/Gadget" }}
apiVersion: example.com/v1
kind: Gadget
metadata:
  name: first
spec:
  kubernetes: {{ .Capabilities.KubeVersion.Version }}
  helm: {{ .Capabilities.HelmVersion.Version }}
  apis: {{ sortAlpha .Capabilities.APIVersions | toJson }}
  release: {{ toJson .Release }}
{{- end }}
