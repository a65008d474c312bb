{{- $v := .Values }}
{{- if eq (empty $v.join.token) (empty $v.join.existingSecret) }}
{{- fail "set either join.token, to what \"flotilla cluster add NAME\" prints, or join.existingSecret" }}
{{- end }}
{{- if has .Release.Namespace $v.namespaces }}
{{- fail (printf "namespaces (--namespaces) must not hold %s, the agent's own: a release there could take its identity" .Release.Namespace) }}
{{- end }}
{{- if contains "@" $v.proxy.url }}
{{- fail "proxy.url (--proxy) can be read in the Pod's spec: set HTTPS_PROXY from a Secret, with extraEnv, for a proxy with a password" }}
{{- end }}
{{- if and (eq $v.kind "DaemonSet") (ne (int $v.replicas) 1) }}
{{- fail "a DaemonSet has one Pod on each node, so replicas (--replicas) must be 1" }}
{{- end }}
apiVersion: apps/v1
kind: {{ $v.kind }}
metadata:
  {{- include "flotilla.metadata" . | nindent 2 }}
spec:
  {{- if eq $v.kind "Deployment" }}
  replicas: {{ int $v.replicas }}
  {{- end }}
  # An old Pod goes only once a new one has reached the server, so a bad image
  # leaves an agent that can undo the upgrade.
  {{ ternary "strategy" "updateStrategy" (eq $v.kind "Deployment") }}:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "flotilla.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "flotilla.labels" . | fromYaml) $v.podLabels | toYaml | nindent 8 }}
      annotations:
        kubectl.kubernetes.io/default-container: agent
        {{- with $v.join.token }}
        flotilla.sh/join-checksum: {{ . | sha256sum | trunc 16 | quote }}
        {{- end }}
        {{- with $v.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      {{- include "flotilla.pod" . | nindent 6 }}
      containers:
        - name: agent
          {{- include "flotilla.container" . | nindent 10 }}
          args:
            - --probe-listen=:44136
            - --transport={{ $v.transport }}
            {{- with $v.namespaces }}
            - --namespaces={{ join "," . }}
            {{- end }}
            {{- with $v.releaseSelector }}
            - {{ printf "--release-selector=%s" . | quote }}
            {{- end }}
            {{- if $v.noCrossNamespaceRefs }}
            - --no-cross-namespace-refs
            {{- end }}
            {{- with $v.defaultServiceAccount }}
            - --default-service-account={{ . }}
            {{- end }}
            {{- if $v.impersonateUsers }}
            - --impersonate-users
            {{- end }}
            {{- range $v.extraArgs }}
            - {{ . | quote }}
            {{- end }}
          env:
            {{- include "flotilla.env" . | nindent 12 }}
            - name: FLOTILLA_JOIN
              valueFrom:
                secretKeyRef: {name: {{ $v.join.existingSecret | default (printf "%s.join" .Release.Name) | quote }}, key: token}
            {{- with $v.proxy.url }}
            - name: HTTPS_PROXY
              value: {{ . | quote }}
            {{- end }}
            - name: NO_PROXY
              value: {{ prepend $v.proxy.noProxy "$(KUBERNETES_SERVICE_HOST)" | join "," | quote }}
            {{- with $v.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- with $v.extraEnvFrom }}
          envFrom:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - {name: probes, containerPort: 44136}
          {{- with $v.extraVolumeMounts }}
          volumeMounts:
            {{- toYaml . | nindent 12 }}
          {{- end }}
      {{- with $v.extraVolumes }}
      volumes:
        {{- toYaml . | nindent 8 }}
      {{- end }}
