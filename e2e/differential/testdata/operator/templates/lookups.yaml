{{- $secret := lookup "v1" "Secret" .Release.Namespace "credentials" }}
apiVersion: v1
kind: Secret
metadata:
  name: credentials
data:
  kept: {{ dig "data" "kept" (randAlphaNum 16 | b64enc) $secret }}
stringData:
  renewed: {{ randAlphaNum 16 | quote }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: lookups
data:
  node: {{ lookup "v1" "Node" "ignored" "simulated" | dig "metadata" "labels" dict | toJson | quote }}
  crd: {{ lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" "gadgets.example.com" | dig "spec" "group" "none" }}
  missing: {{ lookup "v1" "Secret" .Release.Namespace "missing" | toJson | quote }}
  {{- $gadgets := lookup "example.com/v1" "Gadget" .Release.Namespace "" }}
  list: {{ list $gadgets.apiVersion $gadgets.kind (keys $gadgets | sortAlpha) | toJson | quote }}
  items: "{{ range $gadgets.items }}{{ .kind }}/{{ .metadata.name }} {{ end }}"
  port: "{{ range lookup "v1" "Service" "default" "kubernetes" | dig "spec" "ports" list }}{{ typeOf .port }}{{ end }}"
