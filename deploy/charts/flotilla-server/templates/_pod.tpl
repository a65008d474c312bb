{{- define "flotilla.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "flotilla.labels" -}}
{{ include "flotilla.selector" . }}
app.kubernetes.io/part-of: flotilla
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- /* The metadata of an object that has the release's name and namespace. */}}
{{- define "flotilla.metadata" -}}
name: {{ .Release.Name | quote }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "flotilla.labels" . | nindent 2 }}
{{- end }}

{{- /* A name for objects outside the release's namespace, unique in the cluster. */}}
{{- define "flotilla.wideName" -}}
flotilla:{{ .Release.Namespace }}:{{ .Release.Name }}
{{- end }}

{{- /* Binds the account to a role. Takes root, name, kind, role and, unless it is cluster-wide, namespace. */}}
{{- define "flotilla.binding" -}}
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ if .namespace }}RoleBinding{{ else }}ClusterRoleBinding{{ end }}
metadata:
  name: {{ .name | quote }}
  {{- with .namespace }}
  namespace: {{ . | quote }}
  {{- end }}
  labels:
    {{- include "flotilla.labels" .root | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ .kind }}
  name: {{ .role | default .name | quote }}
subjects:
  - kind: ServiceAccount
    name: {{ .root.Release.Name | quote }}
    namespace: {{ .root.Release.Namespace | quote }}
{{- end }}

{{- define "flotilla.pod" -}}
serviceAccountName: {{ .Values.serviceAccount.name | default .Release.Name | quote }}
automountServiceAccountToken: true
{{- /* A Service named flotilla-something would set FLOTILLA_* variables, which are flags. */}}
enableServiceLinks: false
terminationGracePeriodSeconds: 40
{{- with .Values.imagePullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ . | quote }}
  {{- end }}
{{- end }}
{{- $security := .Values.podSecurityContext | default dict }}
{{- /* OpenShift gives each namespace its own IDs, and refuses a Pod that names others. */}}
{{- if .Capabilities.APIVersions.Has "security.openshift.io/v1" }}
{{- $security = omit $security "fsGroup" }}
{{- end }}
{{- with $security }}
securityContext:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- range $key := list "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
{{- with get $.Values $key }}
{{ toYaml (dict $key .) }}
{{- end }}
{{- end }}
{{- end }}

{{- define "flotilla.container" -}}
{{- $image := .Values.image -}}
{{- $tag := $image.tag | default (replace "+" "_" .Chart.AppVersion) -}}
image: {{ ternary (printf "%s:%s" $image.repository $tag) (printf "%s@%s" $image.repository $image.digest) (empty $image.digest) | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
terminationMessagePolicy: FallbackToLogsOnError
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
livenessProbe:
  httpGet: {path: /liveness, port: probes}
  periodSeconds: 10
  timeoutSeconds: 5
  failureThreshold: 6
readinessProbe:
  httpGet: {path: /readiness, port: probes}
  periodSeconds: 3
  timeoutSeconds: 3
{{- with .Values.resources }}
resources:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{- define "flotilla.env" -}}
- name: FLOTILLA_NAMESPACE
  valueFrom:
    fieldRef: {fieldPath: metadata.namespace}
{{- /* Go doesn't read the cgroup's limit, and would be killed with half its heap garbage. */}}
{{- $own := list }}
{{- range .Values.extraEnv }}{{ $own = append $own .name }}{{ end }}
{{- if not (has "GOMEMLIMIT" $own) }}
- name: GOMEMLIMIT
  valueFrom:
    resourceFieldRef: {resource: limits.memory, divisor: "1"}
{{- end }}
{{- end }}
