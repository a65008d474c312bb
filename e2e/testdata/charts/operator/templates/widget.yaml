{{- if .Capabilities.APIVersions.Has "operator.example/v1/Widget" }}
apiVersion: operator.example/v1
kind: Widget
metadata:
  name: {{ .Release.Name }}
spec:
  kubernetes: {{ .Capabilities.KubeVersion.Version }}
  cluster: {{ (lookup "v1" "Namespace" "" "kube-system").metadata.uid }}
{{- end }}
