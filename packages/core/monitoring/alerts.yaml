# Prometheus alert rules for operators built with Tender. In a PrometheusRule, this is the `spec`.
# Series named controller_runtime_, workqueue_ and rest_client_ also come from Go operators: add a job selector to leave those out.
groups:
  - name: tender
    rules:
      - alert: TenderWatchUnhealthy
        expr: tender_watch_healthy == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.job }} cannot watch {{ $labels.resource }}'
          description: Changes to this kind are not seen. /readyz and the log give the cause.

      - alert: TenderNoLeader
        expr: max by (job, name) (leader_election_master_status) == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: 'No replica of {{ $labels.job }} holds the lease {{ $labels.name }}'
          description: Nothing is reconciled. /readyz says why the Lease cannot be read or written.

      - alert: TenderReconciliationsFailing
        expr: >-
          sum by (job, controller) (rate(controller_runtime_reconcile_total{result="error"}[15m]))
          / sum by (job, controller) (rate(controller_runtime_reconcile_total[15m])) > 0.1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: '{{ $value | humanizePercentage }} of the reconciliations of {{ $labels.controller }} fail'
          description: Each failing resource has the cause in its Reconciled condition.

      - alert: TenderReconciliationStuck
        expr: workqueue_longest_running_processor_seconds > 660
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: 'A reconciliation of {{ $labels.controller }} has run for {{ $value | humanizeDuration }}'
          description: It has outlasted the default timeout. Its resource is not reconciled again until it returns.

      - alert: TenderQueueBacklog
        expr: workqueue_depth > 100
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: 'Over 100 resources have been waiting for {{ $labels.controller }} for 15 minutes'
          description: Raise its concurrency, or find what makes its reconciliations slow.

      - alert: TenderDependentFight
        expr: sum by (job, controller, dependent) (increase(tender_dependent_fights_total[5m])) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: 'Another party keeps changing the dependent {{ $labels.dependent }} of {{ $labels.controller }}'
          description: The Fight event on the resource names the field, the other party and the keep rule that ends it.

      - alert: TenderApiRequestsFailing
        expr: >-
          sum by (job) (rate(rest_client_requests_total{code=~"401|403|429|5..|<error>"}[5m]))
          / sum by (job) (rate(rest_client_requests_total[5m])) > 0.05
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: '{{ $value | humanizePercentage }} of the requests of {{ $labels.job }} fail'
          description: The API server refuses them, throttles them or cannot be reached.

      - alert: TenderWorkUnheld
        expr: sum by (job) (tender_shard_buckets_held) < 256
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: 'The replicas of {{ $labels.job }} hold only {{ $value }} of the 256 buckets of primaries'
          description: Primaries in the other buckets are not reconciled. The replicas' logs say what they wait for.
