apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  greeting: {{ .Values.greeting }}
  release: {{ toJson .Release | quote }}
  {{- /* In a test binary, the SDK has another default version. */}}
  kubernetes130: {{ eq .Capabilities.KubeVersion.Minor "30" | quote }}
  widgets: {{ .Capabilities.APIVersions.Has "example.com/v1" | quote }}

---
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}
stringData:
  password: opensesame
