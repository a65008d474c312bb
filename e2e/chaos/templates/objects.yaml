{{- /* The chart's version is new for each command, and stamps all that it makes. */ -}}
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  labels: {stamp: {{ .Chart.Version }}}
data:
  stamp: {{ .Chart.Version }}
---
# Each revision creates one object and prunes one.
apiVersion: v1
kind: ConfigMap
metadata:
  name: only-{{ .Chart.Version }}
  labels: {stamp: {{ .Chart.Version }}}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  labels: {stamp: {{ .Chart.Version }}}
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: web
          image: registry.example/web:{{ .Chart.Version }}
