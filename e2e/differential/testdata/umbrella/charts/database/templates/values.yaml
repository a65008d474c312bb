{{ include "naming.values" . }}
