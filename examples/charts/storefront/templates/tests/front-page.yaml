apiVersion: v1
kind: Pod
metadata:
  name: {{ include "storefront.name" . }}-test
  annotations:
    helm.sh/hook: test
spec:
  restartPolicy: Never
  containers:
    - name: fetch
      image: {{ include "storefront.image" . | quote }}
      command: [curl, --fail, --silent, --show-error, "http://{{ include "storefront.name" . }}:{{ .Values.service.port }}/"]
      securityContext:
        {{- include "storefront.securityContext" . | nindent 8 }}
