# Alerts for a Prometheus job named hartline. docs/operations.md says what to do about each.
# What comes from the database is the same on every replica, so it is taken with max, and never summed.
# A terminal that was closed is owed its messages until it comes back, so that platform is left out.
groups:
  - name: hartline
    rules:
      - alert: HartlineDown
        expr: absent(up{job="hartline"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica answers Prometheus.

      - alert: HartlineReplicaDown
        expr: up{job="hartline"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer, or refuses the token."

      - alert: HartlineDatabaseUnavailable
        expr: hartline_database_up == 0 or hartline_heartbeat_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot use the database."

      - alert: HartlineRoleMissing
        expr: max by (role) (hartline_replicas) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No replica has the role {{ $labels.role }}."

      - alert: HartlinePlatformDisconnected
        expr: max by (platform) (hartline_platform_connection{state="connected"}) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No replica is connected to {{ $labels.platform }}."

      - alert: HartlineQueueStalled
        expr: >-
          max by (platform) (hartline_queue_age_seconds{platform!="terminal"}) > 120
          or max by (platform) (hartline_queue_interrupted{platform!="terminal"}) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Work from {{ $labels.platform }} is waiting for a worker."

      - alert: HartlineDeliveryStalled
        expr: max by (platform) (hartline_outbox_age_seconds{platform!="terminal"}) > 300
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "A message for {{ $labels.platform }} has waited {{ $value | humanizeDuration }}."

      - alert: HartlineDeliveriesRefused
        expr: sum by (platform) (increase(hartline_platform_errors_total{error="refused"}[30m])) > 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.platform }} is refusing messages for good."

      - alert: HartlineRunsFailing
        expr: >-
          sum(increase(hartline_runs_total{outcome=~"failed|error"}[15m])) > 3
          and sum(rate(hartline_runs_total{outcome=~"failed|error"}[15m])) / sum(rate(hartline_runs_total[15m])) > 0.2
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: More than a fifth of the runs fail.

      - alert: HartlineModelFailing
        expr: >-
          sum by (model) (increase(hartline_model_calls_total{outcome="failed"}[15m])) > 10
          and sum by (model) (rate(hartline_model_calls_total{outcome="failed"}[15m]))
          / sum by (model) (rate(hartline_model_calls_total[15m])) > 0.2
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "More than a fifth of the calls to {{ $labels.model }} fail."

      - alert: HartlineSchedulesLate
        expr: max by (platform) (hartline_schedule_delay_seconds) > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A schedule on {{ $labels.platform }} is {{ $value | humanizeDuration }} late."

      - alert: HartlineBudgetNearlyUsed
        expr: max by (period) (hartline_budget_used_ratio) > 0.9
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the installation's budget for this {{ $labels.period }} is used."

      - alert: HartlineSandboxesFailing
        expr: increase(hartline_sandbox_starts_total{outcome="failed"}[15m]) > 2
        labels: {severity: warning}
        annotations:
          summary: "Sandboxes do not start on {{ $labels.instance }}."

      - alert: HartlineSandboxesFull
        expr: hartline_sandboxes_waiting > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Work waits for a sandbox on {{ $labels.instance }}."

      - alert: HartlineRedisUnavailable
        expr: hartline_redis_up == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot reach Redis, so it is slower to answer."

      - alert: HartlineReplicaSaturated
        expr: rate(process_cpu_seconds_total{job="hartline"}[5m]) > 0.7
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} uses most of the one core that it can."
