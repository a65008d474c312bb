# promtool test rules alerts_test.yaml
rule_files: [alerts.yaml]
tests:
  - name: "only an agent is left"
    interval: 1m
    input_series:
      - {series: 'flotilla_build_info{program="flotilla-server"}', values: 1x10 stale}
      - {series: 'flotilla_build_info{program="flotilla-agent"}', values: 1x30}
    alert_rule_test:
      - {alertname: FlotillaServerAbsent, eval_time: 10m}
      - alertname: FlotillaServerAbsent
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, program: flotilla-server}
            exp_annotations:
              summary: "No Flotilla server is being scraped."
              description: "Running workloads are not affected, but no release can be changed. Look at the server's log."
  - name: "a tenth of the calls begin to fail"
    interval: 1m
    input_series:
      - {series: 'flotilla_store_errors_total{call="swap"}', values: 0x10 0+10x20}
      - {series: 'flotilla_store_call_duration_seconds_count{call="swap"}', values: 0+100x31}
    alert_rule_test:
      - {alertname: FlotillaStoreFailing, eval_time: 10m}
      - alertname: FlotillaStoreFailing
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "More than 5% of the calls to Flotilla's store fail."
              description: "Operations wait until it is back. The server's log has the cause."
  - name: "swaps begin to take seconds"
    interval: 1m
    input_series:
      - {series: 'flotilla_store_call_duration_seconds_bucket{call="swap",le="1"}', values: 0+100x20 2000x30}
      - {series: 'flotilla_store_call_duration_seconds_bucket{call="swap",le="2.5"}', values: 0+100x51}
      - {series: 'flotilla_store_call_duration_seconds_bucket{call="swap",le="+Inf"}', values: 0+100x51}
    alert_rule_test:
      - {alertname: FlotillaStoreSlow, eval_time: 20m}
      - alertname: FlotillaStoreSlow
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Flotilla's store takes more than a second over a record."
              description: "Leases may expire under running operations. Look at the database's load and disk."
  - name: "a replica loses one of two links"
    interval: 1m
    input_series:
      - {series: 'flotilla_nats_connected{instance="a"}', values: 1x31}
      - {series: 'flotilla_replicas_present{instance="a"}', values: 2x31}
      - {series: 'flotilla_replicas_linked{instance="a"}', values: 2x10 1x20}
    alert_rule_test:
      - {alertname: FlotillaReplicaCutOff, eval_time: 10m}
      - alertname: FlotillaReplicaCutOff
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: "The replica a does not reach NATS, or another replica."
              description: "It can't serve the clusters that the others hold. Look at NATS and its permissions."
  - name: "one failure is not enough"
    interval: 1m
    input_series:
      - {series: 'flotilla_operations_total{outcome="failed"}', values: 0 1x19 1+1x20}
      - {series: 'flotilla_operations_total{outcome="succeeded"}', values: 0x41}
    alert_rule_test:
      - {alertname: FlotillaOperationsFailing, eval_time: 20m}
      - alertname: FlotillaOperationsFailing
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "More than a quarter of Flotilla's operations fail."
              description: "Run `flotilla operation list -A`."
  - name: "deferred work may wait"
    interval: 1m
    input_series:
      - {series: 'flotilla_queue_oldest_seconds{state="deferred"}', values: 9000+60x90}
      - {series: 'flotilla_queue_oldest_seconds{state="unknown"}', values: 0+60x90}
    alert_rule_test:
      - {alertname: FlotillaOperationStuck, eval_time: 50m}
      - alertname: FlotillaOperationStuck
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning, state: unknown}
            exp_annotations:
              summary: "An operation that was accepted over an hour ago is still unknown."
              description: "Run `flotilla operation list -A` to see what it waits for."
  - name: "replicas do not add up"
    interval: 1m
    input_series:
      - {series: 'flotilla_clusters{state="offline",instance="a"}', values: 2x30}
      - {series: 'flotilla_clusters{state="offline",instance="b"}', values: 2x30}
    alert_rule_test:
      - {alertname: FlotillaClustersOffline, eval_time: 10m}
      - alertname: FlotillaClustersOffline
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Clusters that are offline: 2."
              description: "Run `flotilla cluster list`, and look at their agents."
  - name: "one cluster is not the fleet"
    interval: 1m
    input_series:
      - {series: 'flotilla_clusters{state="offline"}', values: 1x10 7x20}
      - {series: 'flotilla_clusters{state="online"}', values: 0x10 3x20}
    alert_rule_test:
      - {alertname: FlotillaFleetOffline, eval_time: 10m}
      - alertname: FlotillaFleetOffline
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "Most clusters are offline."
              description: "Look at what they share, such as the server's address, its load balancer and NATS."
  - name: "a paused rollout is on purpose"
    interval: 1m
    input_series:
      - {series: 'flotilla_rollouts{state="paused"}', values: 1x30}
      - {series: 'flotilla_rollouts{state="halted"}', values: 0x10 1x20}
    alert_rule_test:
      - {alertname: FlotillaRolloutHalted, eval_time: 10m}
      - alertname: FlotillaRolloutHalted
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "A rollout has halted."
              description: "Run `flotilla rollout list`, and resume or undo it."
  - name: "replicas add up"
    interval: 1m
    input_series:
      - {series: 'flotilla_releases_drifted{instance="a"}', values: 1x90}
      - {series: 'flotilla_releases_drifted{instance="b"}', values: 2x90}
    alert_rule_test:
      - {alertname: FlotillaDriftPersists, eval_time: 30m}
      - alertname: FlotillaDriftPersists
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: info}
            exp_annotations:
              summary: "Releases that differ from their clusters: 3."
              description: "Run `flotilla drift -A`."
  - name: "retries that succeed are no matter"
    interval: 1m
    input_series:
      - {series: 'flotilla_webhook_deliveries_total{result="failed"}', values: 0+1x80}
      - {series: 'flotilla_webhooks_pending', values: 0x30 5x50}
    alert_rule_test:
      - {alertname: FlotillaWebhooksFailing, eval_time: 30m}
      - alertname: FlotillaWebhooksFailing
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Webhooks are not being delivered."
              description: "They are tried for three days. The server's log has the receiver's answer."
  - name: "the outbox fills"
    interval: 1m
    input_series:
      - {series: 'flotilla_webhook_deliveries_total{result="dropped"}', values: 0x10 3x10}
    alert_rule_test:
      - {alertname: FlotillaWebhooksLost, eval_time: 10m}
      - alertname: FlotillaWebhooksLost
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Webhooks have been given up."
              description: "The receiver was away for three days, or the outbox was full."
  - name: "agents' certificates are always short"
    interval: 1m
    input_series:
      - {series: 'flotilla_certificate_expiry_timestamp_seconds{use="agent"}', values: 86400x90}
      - {series: 'flotilla_certificate_expiry_timestamp_seconds{use="server"}', values: 7776000x90}
      - {series: 'flotilla_certificate_expiry_timestamp_seconds{use="operator"}', values: 864000x90}
    alert_rule_test:
      - {alertname: FlotillaCertificateExpiring, eval_time: 30m}
      - alertname: FlotillaCertificateExpiring
        eval_time: 70m
        exp_alerts:
          - exp_labels: {severity: warning, use: operator}
            exp_annotations:
              summary: "The server's operator certificate expires within 14 days."
              description: "Replace the files of --tls-cert or --tls-client-ca."
  - name: "a standby is well"
    interval: 1m
    input_series:
      - {series: 'flotilla_agent_connected{instance="a"}', values: 1x10 0x20}
      - {series: 'flotilla_agent_standby{instance="a"}', values: 0x31}
      - {series: 'flotilla_agent_connected{instance="b"}', values: 0x31}
      - {series: 'flotilla_agent_standby{instance="b"}', values: 1x31}
    alert_rule_test:
      - {alertname: FlotillaAgentDisconnected, eval_time: 15m}
      - alertname: FlotillaAgentDisconnected
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: "The agent a has no session with the server."
              description: "Its log has the cause."
  - name: "it is not renewed"
    interval: 1m
    input_series:
      - {series: 'flotilla_certificate_expiry_timestamp_seconds{use="agent",instance="a"}', values: 600x30}
    alert_rule_test:
      - {alertname: FlotillaAgentCertificateExpired, eval_time: 10m}
      - alertname: FlotillaAgentCertificateExpired
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a, use: agent}
            exp_annotations:
              summary: "The agent a could not renew its certificate."
              description: "It gets a new one as soon as it reaches the server."
  - name: "404 is an answer"
    interval: 1m
    input_series:
      - {series: 'flotilla_kubernetes_requests_total{instance="a",method="GET",code="404"}', values: 0+50x51}
      - {series: 'flotilla_kubernetes_requests_total{instance="a",method="GET",code="503"}', values: 0x20 0+50x30}
    alert_rule_test:
      - {alertname: FlotillaKubernetesFailing, eval_time: 20m}
      - alertname: FlotillaKubernetesFailing
        eval_time: 45m
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: "More than 10% of the requests of a to Kubernetes fail."
              description: "Look at that cluster's API server."
