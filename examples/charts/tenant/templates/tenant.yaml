{{- $name := .Values.name | default .Release.Name }}
apiVersion: v1
kind: Namespace
metadata:
  name: {{ $name | quote }}
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: tenant
  namespace: {{ $name | quote }}
spec:
  hard:
    {{- toYaml .Values.quota | nindent 4 }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: own-namespace-only
  namespace: {{ $name | quote }}
spec:
  podSelector: {}
  ingress:
    - from:
        - podSelector: {}
