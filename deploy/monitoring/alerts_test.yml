# promtool test rules alerts_test.yml
rule_files: [alerts.yml]
tests:
  - name: a queue is starved only if it asks, and is low in every resource
    interval: 1m
    input_series:
      - {series: 'heddle_queue_guaranteed{queue="root.starved",resource="vcores"}', values: 10x40}
      - {series: 'heddle_queue_used{queue="root.starved",resource="vcores"}', values: 2x40}
      - {series: 'heddle_queue_pending{queue="root.starved",resource="vcores"}', values: 1x40}
      - {series: 'heddle_queue_guaranteed{queue="root.idle",resource="vcores"}', values: 10x40}
      - {series: 'heddle_queue_used{queue="root.idle",resource="vcores"}', values: 0x40}
      - {series: 'heddle_queue_pending{queue="root.idle",resource="vcores"}', values: 0x40}
      - {series: 'heddle_queue_guaranteed{queue="root.full",resource="vcores"}', values: 10x40}
      - {series: 'heddle_queue_used{queue="root.full",resource="vcores"}', values: 2x40}
      - {series: 'heddle_queue_guaranteed{queue="root.full",resource="memory-mb"}', values: 4096x40}
      - {series: 'heddle_queue_used{queue="root.full",resource="memory-mb"}', values: 4096x40}
      - {series: 'heddle_queue_pending{queue="root.full",resource="vcores"}', values: 1x40}
    alert_rule_test:
      - eval_time: 35m
        alertname: HeddleQueueBelowGuarantee
        exp_alerts:
          - exp_labels: {queue: root.starved, severity: warning}
            exp_annotations:
              summary: Queue root.starved asks for more, yet has 20% of its guarantee. Run heddle explain on its applications.

  - name: a standby is no alarm until the leader goes
    interval: 1m
    input_series:
      - {series: 'heddle_active{job="heddle",instance="rm1"}', values: 1x5 0x10}
      - {series: 'heddle_active{job="heddle",instance="rm2"}', values: 0x16}
    alert_rule_test:
      - {eval_time: 5m, alertname: HeddleNoActiveManager}
      - eval_time: 10m
        alertname: HeddleNoActiveManager
        exp_alerts:
          - exp_labels: {job: heddle, severity: critical}
            exp_annotations:
              summary: No manager is active. Running containers go on, but nothing new starts.
