# Alerts for one Flotilla server, with any number of replicas, and its agents.
# Load this file by rule_files, or put it under the spec of a PrometheusRule.
groups:
  - name: flotilla-server
    rules:
      - alert: FlotillaServerAbsent
        expr: absent(flotilla_build_info{program="flotilla-server"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No Flotilla server is being scraped.
          description: Running workloads are not affected, but no release can be changed. Look at the server's log.
      - alert: FlotillaStoreFailing
        expr: sum(rate(flotilla_store_errors_total[5m])) / sum(rate(flotilla_store_call_duration_seconds_count[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: More than 5% of the calls to Flotilla's store fail.
          description: Operations wait until it is back. The server's log has the cause.
      - alert: FlotillaStoreSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(flotilla_store_call_duration_seconds_bucket{call=~"get|create|swap"}[5m]))) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Flotilla's store takes more than a second over a record.
          description: Leases may expire under running operations. Look at the database's load and disk.
      - alert: FlotillaReplicaCutOff
        expr: flotilla_nats_connected == 0 or flotilla_replicas_linked < flotilla_replicas_present
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The replica {{ $labels.instance }} does not reach NATS, or another replica.
          description: It can't serve the clusters that the others hold. Look at NATS and its permissions.
      - alert: FlotillaOperationsFailing
        expr: |
          sum(increase(flotilla_operations_total{outcome="failed"}[30m])) >= 5
          and
          sum(increase(flotilla_operations_total{outcome="failed"}[30m])) / sum(increase(flotilla_operations_total[30m])) > 0.25
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: More than a quarter of Flotilla's operations fail.
          description: Run `flotilla operation list -A`.
      - alert: FlotillaOperationStuck
        expr: max by (state) (flotilla_queue_oldest_seconds{state!="deferred"}) > 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: An operation that was accepted over an hour ago is still {{ $labels.state }}.
          description: Run `flotilla operation list -A` to see what it waits for.
      - alert: FlotillaClustersOffline
        expr: max(flotilla_clusters{state="offline"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Clusters that are offline: {{ $value }}."
          description: Run `flotilla cluster list`, and look at their agents.
      - alert: FlotillaFleetOffline
        expr: max(flotilla_clusters{state="offline"}) > clamp_min(max(flotilla_clusters{state="online"}), 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Most clusters are offline.
          description: Look at what they share, such as the server's address, its load balancer and NATS.
      - alert: FlotillaRolloutHalted
        expr: max(flotilla_rollouts{state="halted"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A rollout has halted.
          description: Run `flotilla rollout list`, and resume or undo it.
      - alert: FlotillaDriftPersists
        expr: sum(flotilla_releases_drifted) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "Releases that differ from their clusters: {{ $value }}."
          description: Run `flotilla drift -A`.
      - alert: FlotillaWebhooksFailing
        expr: |
          sum(increase(flotilla_webhook_deliveries_total{result="failed"}[15m])) > 0
          and
          max(min_over_time(flotilla_webhooks_pending[15m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Webhooks are not being delivered.
          description: They are tried for three days. The server's log has the receiver's answer.
      - alert: FlotillaWebhooksLost
        expr: sum(increase(flotilla_webhook_deliveries_total{result=~"dropped|expired"}[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: Webhooks have been given up.
          description: The receiver was away for three days, or the outbox was full.
      - alert: FlotillaCertificateExpiring
        expr: min by (use) (flotilla_certificate_expiry_timestamp_seconds{use!="agent"}) - time() < 14 * 86400
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: The server's {{ $labels.use }} certificate expires within 14 days.
          description: Replace the files of --tls-cert or --tls-client-ca.
  - name: flotilla-agent
    rules:
      # Of the replicas in a cluster, one is connected and the others stand by.
      - alert: FlotillaAgentDisconnected
        expr: flotilla_agent_connected + flotilla_agent_standby == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The agent {{ $labels.instance }} has no session with the server.
          description: Its log has the cause.
      - alert: FlotillaAgentCertificateExpired
        expr: flotilla_certificate_expiry_timestamp_seconds{use="agent"} < time()
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The agent {{ $labels.instance }} could not renew its certificate.
          description: It gets a new one as soon as it reaches the server.
      - alert: FlotillaKubernetesFailing
        expr: |
          sum without (method, code) (rate(flotilla_kubernetes_requests_total{code=~"error|429|5.."}[10m]))
          /
          sum without (method, code) (rate(flotilla_kubernetes_requests_total[10m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: More than 10% of the requests of {{ $labels.instance }} to Kubernetes fail.
          description: Look at that cluster's API server.
