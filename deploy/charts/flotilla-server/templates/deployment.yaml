{{- include "flotilla.check" . }}
{{- $v := .Values }}
{{- $tls := include "flotilla.tlsSecret" . }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "flotilla.metadata" . | nindent 2 }}
spec:
  replicas: {{ int $v.replicas }}
  strategy:
    {{- if and (eq $v.storage.driver "postgres") $v.nats.url }}
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
    {{- else }}
    # Without a shared store and broker, two servers would not be one.
    type: Recreate
    {{- end }}
  selector:
    matchLabels:
      {{- include "flotilla.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "flotilla.labels" . | fromYaml) $v.podLabels | toYaml | nindent 8 }}
      annotations:
        kubectl.kubernetes.io/default-container: server
        {{- if $v.tls.cert }}
        flotilla.sh/tls-checksum: {{ print $v.tls.cert $v.tls.clientCA | sha256sum | quote }}
        {{- end }}
        {{- with $v.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      {{- include "flotilla.pod" . | nindent 6 }}
      {{- if gt (int $v.replicas) 1 }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "flotilla.selector" . | nindent 14 }}
      {{- end }}
      containers:
        - name: server
          {{- include "flotilla.container" . | nindent 10 }}
          args:
            {{- include "flotilla.args" . | nindent 12 }}
          env:
            {{- include "flotilla.env" . | nindent 12 }}
            {{- if eq $v.storage.driver "postgres" }}
            - name: FLOTILLA_POSTGRES_URL
              valueFrom:
                secretKeyRef: {name: {{ $v.storage.postgresSecret | quote }}, key: {{ $v.storage.postgresKey | quote }}}
            {{- end }}
            {{- with $v.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- $secrets := list $v.blobs.secret $v.nats.secret | compact }}
          {{- if or $secrets $v.extraEnvFrom }}
          envFrom:
            {{- range $secrets }}
            - secretRef: {name: {{ . | quote }}}
            {{- end }}
            {{- with $v.extraEnvFrom }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- end }}
          ports:
            - {name: grpc, containerPort: 44134}
            - {name: probes, containerPort: 44135}
            {{- if not $v.nats.url }}
            - {name: nats, containerPort: 4222}
            {{- end }}
          volumeMounts:
            - {name: data, mountPath: /var/lib/flotilla}
            - {name: tmp, mountPath: /tmp}
            {{- if $tls }}
            - {name: tls, mountPath: /etc/flotilla/tls, readOnly: true}
            {{- end }}
            {{- with $v.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: data
          {{- if eq $v.storage.driver "sqlite" }}
          persistentVolumeClaim:
            claimName: {{ $v.storage.existingClaim | default .Release.Name | quote }}
          {{- else }}
          emptyDir: {}
          {{- end }}
        - name: tmp
          emptyDir: {}
        {{- if $tls }}
        - name: tls
          secret:
            secretName: {{ $tls | quote }}
        {{- end }}
        {{- with $v.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
