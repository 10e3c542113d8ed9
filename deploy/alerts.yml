# A model is a `job` and a `kafka_group`. Each alert fires once for it, however many replicas it has.
# A replica that keeps going back to its checkpoint is ready, and reports lag and checkpoint age, only
# now and then. The [2m] windows keep that from restarting an alert's `for`.
groups:
  - name: streammeans
    rules:
      # In a rebalance, two replicas may report the same partition.
      - record: model:streammeans_lag_records:sum
        expr: sum by (job, kafka_group) (max by (job, kafka_group, partition) (streammeans_lag_records))

      # The window bridges a restart.
      - record: model:streammeans_drift_episodes:max
        expr: max by (job, kafka_group) (max_over_time(streammeans_drift_episodes[5m]))

      # An episode is open; or one came and went between two scrapes; or it did so before a process's
      # first scrape. The label `episode` makes each new one a new alert, which is notified afresh.
      - alert: StreammeansDrift
        expr: |
          count_values by (job, kafka_group) ("episode",
            model:streammeans_drift_episodes:max and on (job, kafka_group) (
              max_over_time(streammeans_drift_episodes_open[5m]) > 0
              or
              model:streammeans_drift_episodes:max > min_over_time(model:streammeans_drift_episodes:max[15m])
              or
              streammeans_events_total{event="drift_started"} > 0
                and on (job, kafka_group, instance) time() - process_start_time_seconds < 15 * 60
            )
          )
        labels:
          severity: warning
        annotations:
          summary: The input of {{ $labels.kafka_group }} has drifted from its baseline.
          description: The latest episode is number {{ $labels.episode }}. The topic {{ $labels.kafka_group }}.events says what changed.

      # Looks back a day, because a replica that is gone leaves no series to name its group.
      - alert: StreammeansDown
        expr: |
          group by (job, kafka_group) (last_over_time(streammeans_ready[1d]))
          unless on (job, kafka_group) avg_over_time(streammeans_ready[2m]) > 0.5
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No replica of {{ $labels.kafka_group }} is ready.
          description: They have stopped, cannot be scraped, or cannot reach Kafka. See their logs.

      # Judged for each replica, or a busy one would hide a stuck one.
      - alert: StreammeansStalled
        expr: |
          count by (job, kafka_group) (
            (
              sum without (partition) (last_over_time(streammeans_lag_records[2m])) > 0
              and sum without (outcome) (increase(streammeans_records_total[5m])) == 0
              unless streammeans_paused == 1
            )
            or streammeans_loop_age_seconds > 5 * 60
          )
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: A replica of {{ $labels.kafka_group }} has stalled.
          description: "Replicas that have hung, or have records waiting and commit none: {{ $value }}. See their logs."

      # A replica that has lost its partitions holds nothing up.
      - alert: StreammeansPaused
        expr: |
          count by (job, kafka_group) (
            streammeans_paused == 1 and sum without (partition) (streammeans_lag_records) > 0
          )
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.kafka_group }} is paused, and input is waiting."
          description: "Replicas that are paused: {{ $value }}. Their /healthz gives the cause."

      # In minutes of work, so that one threshold suits slow topics and fast ones.
      - alert: StreammeansLagging
        expr: |
          model:streammeans_lag_records:sum > 1000
          > 5 * 60 * (sum by (job, kafka_group) (rate(streammeans_records_total[5m])) > 0)
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.kafka_group }} is over five minutes behind its input."
          description: "{{ $value | humanize }} records are waiting. Add replicas, up to one for each partition."

      # An idle service writes no checkpoint, so age alone means nothing.
      - alert: StreammeansCheckpointOld
        expr: |
          min by (job, kafka_group) (last_over_time(streammeans_checkpoint_age_seconds[2m])) > 10 * 60
          and last_over_time(model:streammeans_lag_records:sum[2m]) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.kafka_group }} has records waiting and writes no checkpoint."
          description: The last was {{ $value | humanizeDuration }} ago. Look in the logs for failing transactions.

      - alert: StreammeansDeadLetters
        expr: |
          sum by (job, kafka_group) (rate(streammeans_records_total{outcome="dead_lettered"}[10m]))
          / sum by (job, kafka_group) (rate(streammeans_records_total{outcome!="skipped"}[10m]))
          > 0.01
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.kafka_group }} is dead-lettering records."
          description: "{{ $value | humanizePercentage }} of recent records went to {{ $labels.kafka_group }}.dead-letters, whose headers say why."

      # 19 to 1 is 95%. Not from rejected_ratio, which a replica keeps when its partitions leave.
      - alert: StreammeansRejectingNearlyAll
        expr: |
          sum by (job, kafka_group) (increase(streammeans_rejected_total{reason!~"tombstone|delete"}[10m])) >= 10
          >= 19 * sum by (job, kafka_group) (increase(streammeans_records_total{outcome="labelled"}[10m]))
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.kafka_group }} labels next to nothing."
          description: At least 95% of recent records were dead-lettered or filtered out. The log gives the commonest reason and an example.

      # A loss is mostly found at start-up, before the first scrape, where increase() cannot see it.
      - alert: StreammeansInputLost
        expr: |
          sum by (job, kafka_group) (
            (streammeans_lost_records_total > 0 and time() - process_start_time_seconds < 60 * 60)
            or increase(streammeans_lost_records_total[1h]) > 0
          )
        labels:
          severity: critical
        annotations:
          summary: Input of {{ $labels.kafka_group }} was deleted before it was read.
          description: Up to about {{ $value | humanize }} records in the last hour. Lengthen the input's retention, or reduce the lag.
