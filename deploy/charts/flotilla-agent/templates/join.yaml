{{- with .Values.join.token }}
apiVersion: v1
kind: Secret
metadata:
  # The dot keeps it apart from identities, which are named after clusters.
  name: {{ $.Release.Name }}.join
  namespace: {{ $.Release.Namespace | quote }}
  labels:
    {{- include "flotilla.labels" $ | nindent 4 }}
data:
  token: {{ . | b64enc }}
{{- end }}
