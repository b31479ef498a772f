# Prometheus alert rules for heddle. docs/monitoring.md defines the metrics.
# They assume one cluster for each job label.
groups:
  - name: heddle
    rules:
      - alert: HeddleNoActiveManager
        expr: max by (job) (heddle_active) == 0 or absent(heddle_active)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No manager is active. Running containers go on, but nothing new starts.

      - alert: HeddleStoreFailing
        expr: heddle_store_failing == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: The manager cannot write to its store, and refuses submissions. The overview page gives the cause.

      - alert: HeddleLedgerFailing
        expr: heddle_ledger_failing == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The manager cannot write to its ledger, and keeps use only in memory. heddle status gives the cause.

      - alert: HeddleLoopLagging
        expr: histogram_quantile(0.99, rate(heddle_loop_lag_seconds_bucket[5m])) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One call in a hundred waits {{ $value | humanizeDuration }} or more for the manager.

      - alert: HeddleRefusingCalls
        expr: rate(heddle_loop_refused_total[5m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The manager is overloaded, and tells callers to try again.

      - alert: HeddleNodesOut
        expr: sum by (job) (heddle_nodes{state=~"UNHEALTHY|LOST"}) / sum by (job) (heddle_nodes{state=~"RUNNING|UNHEALTHY|LOST"}) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the nodes are unhealthy or lost."

      # Below its guarantee in every resource that it is promised, while it asks for more.
      - alert: HeddleQueueBelowGuarantee
        expr: >
          max by (job, queue, partition) (heddle_queue_used{queue!="root"} / (heddle_queue_guaranteed > 0)) < 0.8
          and max by (job, queue, partition) (heddle_queue_pending) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Queue {{ $labels.queue }} asks for more, yet has {{ $value | humanizePercentage }} of its guarantee. Run heddle explain on its applications.

      - alert: HeddleWaitingOnAMLimit
        expr: sum by (job) (heddle_apps_waiting{reason=~"am-limit|user-am-limit"}) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: Applications have been held back by an AM limit for an hour.

      - alert: HeddleAskCannotRun
        expr: sum by (job, reason) (heddle_apps_waiting{reason=~"too-large|no-nodes"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Applications ask for what no node can give ({{ $labels.reason }}), and will wait until that changes.
