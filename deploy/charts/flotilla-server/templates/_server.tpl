{{- define "flotilla.advertise" -}}
{{- $host := printf "%s.%s.svc" .Release.Name .Release.Namespace }}
{{- if eq .Values.service.type "LoadBalancer" }}
{{- $host = .Values.service.loadBalancerAddress | default $host }}
{{- end }}
{{- .Values.advertise | default (printf (ternary "[%s]:44134" "%s:44134" (contains ":" $host)) $host) }}
{{- end }}

{{- define "flotilla.tlsSecret" -}}
{{- if .Values.tls.cert }}{{ .Release.Name }}-tls{{ else }}{{ .Values.tls.existingSecret }}{{ end }}
{{- end }}

{{- /* What the schema can't say in words that help. */}}
{{- define "flotilla.check" -}}
{{- $v := .Values }}
{{- if and (eq $v.storage.driver "postgres") (not $v.storage.postgresSecret) }}
{{- fail "postgres needs storage.postgresSecret (--postgres-secret): a Secret whose key \"url\" holds the database's URL" }}
{{- end }}
{{- if and (ne $v.storage.driver "postgres") $v.storage.postgresSecret }}
{{- fail "storage.postgresSecret (--postgres-secret) needs the driver postgres (--storage), or else must be \"\"" }}
{{- end }}
{{- if and $v.nats.secret (not $v.nats.url) }}
{{- fail "nats.secret (--nats-secret) needs an external broker (nats.url, --nats-url), or else must be \"\"" }}
{{- end }}
{{- if and (gt (int $v.replicas) 1) (or (ne $v.storage.driver "postgres") (not $v.nats.url)) }}
{{- fail "more than one replica needs postgres (--storage) and an external broker (nats.url, --nats-url)" }}
{{- end }}
{{- if contains "@" $v.nats.url }}
{{- fail "nats.url (--nats-url) becomes an argument of the Pod, so its credentials belong in nats.secret, as FLOTILLA_NATS_USER and FLOTILLA_NATS_PASSWORD" }}
{{- end }}
{{- if and (eq $v.blobs.store "inline") (or $v.blobs.container $v.blobs.prefix $v.blobs.endpoint $v.blobs.workloadIdentity $v.blobs.secret) }}
{{- fail "the settings of an object store need blobs.store (--blob-store)" }}
{{- end }}
{{- if and (ne $v.blobs.store "inline") (not $v.blobs.container) }}
{{- fail "an object store needs blobs.container (--blob-container)" }}
{{- end }}
{{- if ne (empty $v.tls.cert) (empty $v.tls.key) }}
{{- fail "tls.cert and tls.key (--tls-cert and --tls-key) go together" }}
{{- end }}
{{- if and $v.tls.cert $v.tls.existingSecret }}
{{- fail "give either tls.cert or tls.existingSecret, and set the other to \"\"" }}
{{- end }}
{{- if and $v.tls.verify (not (or $v.tls.clientCA $v.tls.existingSecret)) }}
{{- fail "tls.verify (--tls-verify) needs tls.clientCA (--tls-client-ca)" }}
{{- end }}
{{- if and $v.tls.clientCA $v.tls.existingSecret }}
{{- fail "with tls.existingSecret, the clients' authority is that Secret's ca.crt and not tls.clientCA" }}
{{- end }}
{{- if and $v.tls.clientCA (not $v.tls.cert) }}
{{- fail "tls.clientCA (--tls-client-ca) needs tls.cert and tls.key (--tls-cert and --tls-key)" }}
{{- end }}
{{- end }}

{{- define "flotilla.args" -}}
{{- $v := .Values -}}
- --data-dir=/var/lib/flotilla
- --listen=:44134
- --probe-listen=:44135
- {{ printf "--advertise=%s" (include "flotilla.advertise" .) | quote }}
{{- if $v.nats.url }}
- {{ printf "--nats-url=%s" $v.nats.url | quote }}
{{- else }}
- --nats-listen=:4222
{{- end }}
{{- with $v.natsAdvertise }}
- {{ printf "--nats-advertise=%s" . | quote }}
{{- end }}
- --storage={{ $v.storage.driver }}
- --key-secret={{ $v.keySecret }}
- --admin-secret={{ $v.adminSecret }}
- --history-max={{ int $v.historyMax }}
{{- if ne $v.blobs.store "inline" }}
- --blob-store={{ $v.blobs.store }}
- {{ printf "--blob-container=%s" $v.blobs.container | quote }}
{{- with $v.blobs.endpoint }}
- {{ printf "--blob-endpoint=%s" . | quote }}
{{- end }}
{{- if $v.blobs.workloadIdentity }}
- --blob-workload-identity
{{- end }}
{{- with $v.blobs.prefix }}
- {{ printf "--blob-prefix=%s" . | quote }}
{{- end }}
{{- end }}
{{- if include "flotilla.tlsSecret" . }}
- --tls-cert=/etc/flotilla/tls/tls.crt
- --tls-key=/etc/flotilla/tls/tls.key
{{- end }}
{{- if or $v.tls.clientCA $v.tls.verify }}
- --tls-client-ca=/etc/flotilla/tls/ca.crt
{{- end }}
{{- if $v.tls.verify }}
- --tls-verify
{{- end }}
{{- range $key, $value := $v.oidc }}
{{- range kindIs "slice" $value | ternary $value (list $value) }}
- {{ printf "--oidc-%s=%v" $key . | quote }}
{{- end }}
{{- end }}
{{- with $v.localCluster }}
- --local-cluster={{ . }}
{{- end }}
{{- range $v.extraArgs }}
- {{ . | quote }}
{{- end }}
{{- end }}
