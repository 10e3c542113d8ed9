# promtool test rules deploy/alerts.test.yml
# A sample a minute. Each check lists all that fires at that time, so any other alert fails it.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: Drift is one alert for two replicas, a second episode is a new one, and other models are quiet
    interval: 1m
    input_series:
      - series: streammeans_drift_episodes{job="j", kafka_group="pumps", instance="a"}
        values: 0x4 1x24 2x30
      - series: streammeans_drift_episodes_open{job="j", kafka_group="pumps", instance="a"}
        values: 0x4 1x24 2x19 0x10
      - series: streammeans_drift_episodes{job="j", kafka_group="pumps", instance="b"}
        values: 0x5 1x24 2x29
      - series: streammeans_drift_episodes_open{job="j", kafka_group="pumps", instance="b"}
        values: 0x5 1x24 2x19 0x9
      - series: streammeans_drift_episodes{job="j", kafka_group="fans", instance="c"}
        values: 7x60
      - series: streammeans_drift_episodes_open{job="j", kafka_group="fans", instance="c"}
        values: 0x60
      - series: streammeans_drift_episodes{job="staging", kafka_group="pumps", instance="d"}
        values: 3x60
      - series: streammeans_drift_episodes_open{job="staging", kafka_group="pumps", instance="d"}
        values: 0x60
    promql_expr_test:
      - expr: &firing sum without (alertstate) (ALERTS{alertstate="firing"})
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - labels: '{alertname="StreammeansDrift", severity="warning", job="j", kafka_group="pumps", episode="1"}'
            value: 1
      - expr: *firing
        eval_time: 29m
        exp_samples:
          - labels: '{alertname="StreammeansDrift", severity="warning", job="j", kafka_group="pumps", episode="1"}'
            value: 1
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - labels: '{alertname="StreammeansDrift", severity="warning", job="j", kafka_group="pumps", episode="2"}'
            value: 1
      - expr: *firing
        eval_time: 49m
        exp_samples:
          - labels: '{alertname="StreammeansDrift", severity="warning", job="j", kafka_group="pumps", episode="2"}'
            value: 1
      - {expr: *firing, eval_time: 57m, exp_samples: []}
    alert_rule_test:
      - alertname: StreammeansDrift
        eval_time: 30m
        exp_alerts:
          - exp_labels: {severity: warning, job: j, kafka_group: pumps, episode: "2"}
            exp_annotations:
              summary: "The input of pumps has drifted from its baseline."
              description: "The latest episode is number 2. The topic pumps.events says what changed."

  - name: An episode between two scrapes alerts
    interval: 1m
    input_series:
      - series: streammeans_drift_episodes{job="j", kafka_group="pumps", instance="a"}
        values: 3x9 4x30
      - series: streammeans_drift_episodes_open{job="j", kafka_group="pumps", instance="a"}
        values: 0x40
    promql_expr_test:
      - {expr: *firing, eval_time: 9m, exp_samples: []}
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - labels: '{alertname="StreammeansDrift", severity="warning", job="j", kafka_group="pumps", episode="4"}'
            value: 1
      - expr: *firing
        eval_time: 23m
        exp_samples:
          - labels: '{alertname="StreammeansDrift", severity="warning", job="j", kafka_group="pumps", episode="4"}'
            value: 1
      - {expr: *firing, eval_time: 26m, exp_samples: []}

  - name: An episode between one replica's last scrape and its successor's first alerts
    interval: 1m
    input_series:
      - series: streammeans_drift_episodes{job="j", kafka_group="pumps", instance="a"}
        values: 3x9 stale
      - series: streammeans_drift_episodes{job="j", kafka_group="pumps", instance="b"}
        values: _x12 4x20
    promql_expr_test:
      - {expr: *firing, eval_time: 11m, exp_samples: []}
      - expr: *firing
        eval_time: 12m
        exp_samples:
          - labels: '{alertname="StreammeansDrift", severity="warning", job="j", kafka_group="pumps", episode="4"}'
            value: 1

  - name: An episode before the first scrape of all alerts
    interval: 1m
    input_series:
      - series: streammeans_drift_episodes{job="j", kafka_group="pumps", instance="a"}
        values: 1x30
      - series: streammeans_events_total{job="j", kafka_group="pumps", instance="a", event="drift_started"}
        values: 1x30
      - series: process_start_time_seconds{job="j", kafka_group="pumps", instance="a"}
        values: 0x30
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples:
          - labels: '{alertname="StreammeansDrift", severity="warning", job="j", kafka_group="pumps", episode="1"}'
            value: 1
      - {expr: *firing, eval_time: 16m, exp_samples: []}

  - name: An open episode outlasts a restart
    interval: 1m
    input_series:
      - series: streammeans_drift_episodes{job="j", kafka_group="pumps", instance="a"}
        values: 1x19 stale _ 1x9
      - series: streammeans_drift_episodes_open{job="j", kafka_group="pumps", instance="a"}
        values: 1x19 stale _ 1x9
    promql_expr_test:
      - expr: *firing
        eval_time: 21m
        exp_samples:
          - labels: '{alertname="StreammeansDrift", severity="warning", job="j", kafka_group="pumps", episode="1"}'
            value: 1

  - name: A new replica, or one that is behind, does not bring up old episodes
    interval: 1m
    input_series:
      - series: streammeans_drift_episodes{job="j", kafka_group="pumps", instance="a"}
        values: 5x30
      - series: streammeans_drift_episodes{job="j", kafka_group="pumps", instance="b"}
        values: _x10 5x20
      - series: streammeans_drift_episodes{job="j", kafka_group="pumps", instance="c"}
        values: 4x30
      - series: streammeans_events_total{job="j", kafka_group="pumps", instance="b", event="drift_started"}
        values: _x10 0x20
      - series: process_start_time_seconds{job="j", kafka_group="pumps", instance="b"}
        values: _x10 600x20
    promql_expr_test:
      - {expr: *firing, eval_time: 11m, exp_samples: []}

  - name: Down when the last ready replica vanishes, whatever other models do
    interval: 1m
    input_series:
      - series: streammeans_ready{job="j", kafka_group="pumps", instance="a"}
        values: 1x4 0x9 stale
      - series: streammeans_ready{job="j", kafka_group="pumps", instance="b"}
        values: 1x14 stale
      - series: streammeans_ready{job="j", kafka_group="fans", instance="c"}
        values: 1x120
    promql_expr_test:
      - {expr: *firing, eval_time: 14m, exp_samples: []}
      - {expr: *firing, eval_time: 20m, exp_samples: []}
      - expr: *firing
        eval_time: 22m
        exp_samples:
          - labels: '{alertname="StreammeansDown", severity="critical", job="j", kafka_group="pumps"}'
            value: 1
      - expr: *firing
        eval_time: 120m
        exp_samples:
          - labels: '{alertname="StreammeansDown", severity="critical", job="j", kafka_group="pumps"}'
            value: 1

  - name: Down when never ready
    interval: 1m
    input_series:
      - series: streammeans_ready{job="j", kafka_group="pumps", instance="a"}
        values: 0x9 1x5
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples:
          - labels: '{alertname="StreammeansDown", severity="critical", job="j", kafka_group="pumps"}'
            value: 1
      - {expr: *firing, eval_time: 12m, exp_samples: []}

  - name: A replica that keeps failing and rejoining does not put the alerts off
    interval: 1m
    input_series:
      - series: streammeans_ready{job="j", kafka_group="pumps", instance="a"}
        values: 0 0 1 0 0 1 0 0 1 0 0
      - series: streammeans_records_total{job="j", kafka_group="pumps", instance="a", outcome="labelled"}
        values: 0x10
      - series: streammeans_lag_records{job="j", kafka_group="pumps", instance="a", partition="0"}
        values: _ _ 9 stale _ 9 stale _ 9 stale _
      - series: streammeans_checkpoint_age_seconds{job="j", kafka_group="pumps", instance="a"}
        values: _ _ 900 stale _ 1080 stale _ 1260 stale _
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - labels: '{alertname="StreammeansDown", severity="critical", job="j", kafka_group="pumps"}'
            value: 1
          - labels: '{alertname="StreammeansStalled", severity="critical", job="j", kafka_group="pumps"}'
            value: 1
          - labels: '{alertname="StreammeansCheckpointOld", severity="warning", job="j", kafka_group="pumps"}'
            value: 1

  - name: A busy replica does not hide a stalled one
    interval: 1m
    input_series:
      - series: streammeans_records_total{job="j", kafka_group="pumps", instance="a", outcome="labelled"}
        values: 0+600x30
      - series: streammeans_lag_records{job="j", kafka_group="pumps", instance="a", partition="0"}
        values: 5x30
      - series: streammeans_records_total{job="j", kafka_group="pumps", instance="b", outcome="labelled"}
        values: 0+600x10 6000x9 6600+600x9
      - series: streammeans_lag_records{job="j", kafka_group="pumps", instance="b", partition="1"}
        values: 50x30
      - series: streammeans_checkpoint_age_seconds{job="j", kafka_group="pumps", instance="a"}
        values: 0x30
      - series: streammeans_checkpoint_age_seconds{job="j", kafka_group="pumps", instance="b"}
        values: 900+60x30
    promql_expr_test:
      - {expr: *firing, eval_time: 18m, exp_samples: []}
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - labels: '{alertname="StreammeansStalled", severity="critical", job="j", kafka_group="pumps"}'
            value: 1
      - {expr: *firing, eval_time: 22m, exp_samples: []}
    alert_rule_test:
      - alertname: StreammeansStalled
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: critical, job: j, kafka_group: pumps}
            exp_annotations:
              summary: "A replica of pumps has stalled."
              description: "Replicas that have hung, or have records waiting and commit none: 1. See their logs."

  - name: A hung loop is a stall, though its last lag was 0
    interval: 1m
    input_series:
      - series: streammeans_records_total{job="j", kafka_group="pumps", instance="a", outcome="labelled"}
        values: 100x20
      - series: streammeans_lag_records{job="j", kafka_group="pumps", instance="a", partition="0"}
        values: 0x20
      - series: streammeans_loop_age_seconds{job="j", kafka_group="pumps", instance="a"}
        values: 0+60x20
    promql_expr_test:
      - {expr: *firing, eval_time: 10m, exp_samples: []}
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - labels: '{alertname="StreammeansStalled", severity="critical", job="j", kafka_group="pumps"}'
            value: 1

  - name: An idle model is well, as is a replica with no partition, and a record that is caught waiting
    interval: 1m
    input_series:
      - series: streammeans_records_total{job="j", kafka_group="pumps", instance="a", outcome="labelled"}
        values: 100x30 101x9
      - series: streammeans_lag_records{job="j", kafka_group="pumps", instance="a", partition="0"}
        values: 0x29 1 0x9
      - series: streammeans_checkpoint_age_seconds{job="j", kafka_group="pumps", instance="a"}
        values: 0+60x30 0+60x9
      - series: streammeans_loop_age_seconds{job="j", kafka_group="pumps", instance="a"}
        values: 0.1x40
      - series: streammeans_records_total{job="j", kafka_group="pumps", instance="b", outcome="labelled"}
        values: 0x40
      - series: streammeans_records_total{job="j", kafka_group="pumps", instance="b", outcome="dead_lettered"}
        values: 0x40
      - series: streammeans_ready{job="j", kafka_group="pumps", instance="b"}
        values: 1x40
      - series: streammeans_records_total{job="j", kafka_group="fans", instance="c", outcome="labelled"}
        values: 0+600x40
      - series: streammeans_lag_records{job="j", kafka_group="fans", instance="c", partition="0"}
        values: 9x40
    promql_expr_test:
      - {expr: *firing, eval_time: 29m, exp_samples: []}
      - {expr: *firing, eval_time: 30m, exp_samples: []}
      - {expr: *firing, eval_time: 36m, exp_samples: []}

  - name: An old checkpoint with records waiting
    interval: 1m
    input_series:
      - series: streammeans_lag_records{job="j", kafka_group="pumps", instance="a", partition="0"}
        values: 5000x20
      - series: streammeans_records_total{job="j", kafka_group="pumps", instance="a", outcome="labelled"}
        values: 100x20
      - series: streammeans_checkpoint_age_seconds{job="j", kafka_group="pumps", instance="a"}
        values: 0+60x20
      - series: streammeans_checkpoint_age_seconds{job="j", kafka_group="pumps", instance="b"}
        values: 0+60x20
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - labels: '{alertname="StreammeansStalled", severity="critical", job="j", kafka_group="pumps"}'
            value: 1
      - expr: *firing
        eval_time: 16m
        exp_samples:
          - labels: '{alertname="StreammeansStalled", severity="critical", job="j", kafka_group="pumps"}'
            value: 1
          - labels: '{alertname="StreammeansCheckpointOld", severity="warning", job="j", kafka_group="pumps"}'
            value: 1
    alert_rule_test:
      - alertname: StreammeansCheckpointOld
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, job: j, kafka_group: pumps}
            exp_annotations:
              summary: "pumps has records waiting and writes no checkpoint."
              description: "The last was 16m 0s ago. Look in the logs for failing transactions."

  - name: A pause is not also a stall, and ends when the replica has no partition
    interval: 1m
    input_series:
      - series: streammeans_paused{job="j", kafka_group="pumps", instance="a"}
        values: 0x4 1x25
      - series: streammeans_lag_records{job="j", kafka_group="pumps", instance="a", partition="0"}
        values: 0x4 40x14 stale
      - series: streammeans_records_total{job="j", kafka_group="pumps", instance="a", outcome="labelled"}
        values: 100x30
    promql_expr_test:
      - {expr: *firing, eval_time: 9m, exp_samples: []}
      - expr: *firing
        eval_time: 10m
        exp_samples:
          - labels: '{alertname="StreammeansPaused", severity="critical", job="j", kafka_group="pumps"}'
            value: 1
      - expr: *firing
        eval_time: 19m
        exp_samples:
          - labels: '{alertname="StreammeansPaused", severity="critical", job="j", kafka_group="pumps"}'
            value: 1
      - {expr: *firing, eval_time: 21m, exp_samples: []}
    alert_rule_test:
      - alertname: StreammeansPaused
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: critical, job: j, kafka_group: pumps}
            exp_annotations:
              summary: "pumps is paused, and input is waiting."
              description: "Replicas that are paused: 1. Their /healthz gives the cause."

  - name: Lag adds up over partitions, and follows one that moves
    interval: 1m
    input_series:
      - series: streammeans_records_total{job="j", kafka_group="pumps", instance="a", outcome="labelled"}
        values: 0+300x30
      - series: streammeans_records_total{job="j", kafka_group="pumps", instance="b", outcome="labelled"}
        values: 0+300x30
      - series: streammeans_lag_records{job="j", kafka_group="pumps", instance="a", partition="0"}
        values: 2000x24 0x5
      - series: streammeans_lag_records{job="j", kafka_group="pumps", instance="a", partition="1"}
        values: 2000x9 stale
      - series: streammeans_lag_records{job="j", kafka_group="pumps", instance="b", partition="1"}
        values: _x10 2000x20
    promql_expr_test:
      - {expr: *firing, eval_time: 15m, exp_samples: []}
      - expr: *firing
        eval_time: 17m
        exp_samples:
          - labels: '{alertname="StreammeansLagging", severity="warning", job="j", kafka_group="pumps"}'
            value: 1
      - {expr: *firing, eval_time: 25m, exp_samples: []}
    alert_rule_test:
      - alertname: StreammeansLagging
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: warning, job: j, kafka_group: pumps}
            exp_annotations:
              summary: "pumps is over five minutes behind its input."
              description: "4k records are waiting. Add replicas, up to one for each partition."

  - name: No lag alert for a partition reported twice, a fast topic, or a few records
    interval: 1m
    input_series:
      - series: streammeans_records_total{job="j", kafka_group="pumps", instance="a", outcome="labelled"}
        values: 0+300x20
      - series: streammeans_records_total{job="j", kafka_group="pumps", instance="b", outcome="labelled"}
        values: 0+300x20
      - series: streammeans_lag_records{job="j", kafka_group="pumps", instance="a", partition="0"}
        values: 2000x20
      - series: streammeans_lag_records{job="j", kafka_group="pumps", instance="b", partition="0"}
        values: 2000x20
      - series: streammeans_records_total{job="j", kafka_group="fast", instance="c", outcome="labelled"}
        values: 0+6000000x20
      - series: streammeans_lag_records{job="j", kafka_group="fast", instance="c", partition="0"}
        values: 500000x20
      - series: streammeans_records_total{job="j", kafka_group="slow", instance="d", outcome="labelled"}
        values: 0+1x20
      - series: streammeans_lag_records{job="j", kafka_group="slow", instance="d", partition="0"}
        values: 50x20
    promql_expr_test:
      - {expr: *firing, eval_time: 20m, exp_samples: []}

  - name: Dead letters are a share of the whole model's records
    interval: 1m
    input_series:
      - series: streammeans_records_total{job="j", kafka_group="pumps", instance="a", outcome="labelled"}
        values: 0+980x20
      - series: streammeans_records_total{job="j", kafka_group="pumps", instance="a", outcome="dead_lettered"}
        values: 0x20
      - series: streammeans_records_total{job="j", kafka_group="pumps", instance="b", outcome="labelled"}
        values: 0+980x20
      - series: streammeans_records_total{job="j", kafka_group="pumps", instance="b", outcome="dead_lettered"}
        values: 0+40x20
      - series: streammeans_records_total{job="j", kafka_group="pumps", instance="b", outcome="skipped"}
        values: 0+9000x20
      - series: streammeans_records_total{job="j", kafka_group="fans", instance="c", outcome="labelled"}
        values: 0+9000x20
      - series: streammeans_records_total{job="j", kafka_group="fans", instance="d", outcome="labelled"}
        values: 0+10x20
      - series: streammeans_records_total{job="j", kafka_group="fans", instance="d", outcome="dead_lettered"}
        values: 0+10x20
    promql_expr_test:
      - {expr: *firing, eval_time: 5m, exp_samples: []}
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - labels: '{alertname="StreammeansDeadLetters", severity="warning", job="j", kafka_group="pumps"}'
            value: 1
    alert_rule_test:
      - alertname: StreammeansDeadLetters
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, job: j, kafka_group: pumps}
            exp_annotations:
              summary: "pumps is dead-lettering records."
              description: "2% of recent records went to pumps.dead-letters, whose headers say why."

  - name: Rejecting 96% alerts; 90%, deletions and a few stray records do not
    interval: 1m
    input_series:
      - series: streammeans_records_total{job="j", kafka_group="pumps", instance="a", outcome="labelled"}
        values: 0+4x20
      - series: streammeans_rejected_total{job="j", kafka_group="pumps", instance="a", reason="filtered"}
        values: 0+48x20
      - series: streammeans_records_total{job="j", kafka_group="pumps", instance="b", outcome="labelled"}
        values: 0x20
      - series: streammeans_rejected_total{job="j", kafka_group="pumps", instance="b", reason="filtered"}
        values: 0+48x20
      - series: streammeans_records_total{job="j", kafka_group="most", instance="c", outcome="labelled"}
        values: 0+10x20
      - series: streammeans_rejected_total{job="j", kafka_group="most", instance="c", reason="filtered"}
        values: 0+90x20
      - series: streammeans_records_total{job="j", kafka_group="emptied", instance="d", outcome="labelled"}
        values: 0x20
      - series: streammeans_rejected_total{job="j", kafka_group="emptied", instance="d", reason="tombstone"}
        values: 0+90x20
      - series: streammeans_rejected_total{job="j", kafka_group="emptied", instance="d", reason="delete"}
        values: 0+90x20
      - series: streammeans_records_total{job="j", kafka_group="stray", instance="e", outcome="labelled"}
        values: 0x20
      - series: streammeans_rejected_total{job="j", kafka_group="stray", instance="e", reason="filtered"}
        values: 0x7 2x12
    promql_expr_test:
      - {expr: *firing, eval_time: 5m, exp_samples: []}
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - labels: '{alertname="StreammeansRejectingNearlyAll", severity="critical", job="j", kafka_group="pumps"}'
            value: 1

  - name: Input lost while running
    interval: 1m
    input_series:
      - series: streammeans_lost_records_total{job="j", kafka_group="pumps", instance="a"}
        values: 0x69 500x70
      - series: process_start_time_seconds{job="j", kafka_group="pumps", instance="a"}
        values: 0x140
      - series: streammeans_lost_records_total{job="j", kafka_group="pumps", instance="b"}
        values: 0x140
      - series: process_start_time_seconds{job="j", kafka_group="pumps", instance="b"}
        values: 0x140
    promql_expr_test:
      - {expr: *firing, eval_time: 30m, exp_samples: []}
      - {expr: *firing, eval_time: 69m, exp_samples: []}
      - expr: *firing
        eval_time: 70m
        exp_samples:
          - labels: '{alertname="StreammeansInputLost", severity="critical", job="j", kafka_group="pumps"}'
            value: 1
      - {expr: *firing, eval_time: 131m, exp_samples: []}

  - name: Input lost before the first scrape
    interval: 1m
    input_series:
      - series: streammeans_lost_records_total{job="j", kafka_group="pumps", instance="a"}
        values: 500x70
      - series: process_start_time_seconds{job="j", kafka_group="pumps", instance="a"}
        values: 0x70
      - series: streammeans_lost_records_total{job="j", kafka_group="pumps", instance="b"}
        values: 200x70
      - series: process_start_time_seconds{job="j", kafka_group="pumps", instance="b"}
        values: 0x70
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples:
          - labels: '{alertname="StreammeansInputLost", severity="critical", job="j", kafka_group="pumps"}'
            value: 1
      - {expr: *firing, eval_time: 61m, exp_samples: []}
    alert_rule_test:
      - alertname: StreammeansInputLost
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, job: j, kafka_group: pumps}
            exp_annotations:
              summary: "Input of pumps was deleted before it was read."
              description: "Up to about 700 records in the last hour. Lengthen the input's retention, or reduce the lag."
