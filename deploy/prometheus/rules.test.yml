# promtool test rules deploy/prometheus/rules.test.yml
rule_files: [rules.yml]
evaluation_interval: 1m

tests:
  - name: one incident is one page, through a second metric, an outage and a new pod
    interval: 1m
    input_series:
      - {series: 'fairwatch_baseline_frozen{job="fairwatch",instance="old",model="loans"}', values: 1x19 stale}
      - {series: 'fairwatch_baseline_frozen{job="fairwatch",instance="new",model="loans"}', values: _x60 1x19 stale}
      - {series: 'fairwatch_snapshot_pending{job="fairwatch",instance="old",model="loans",attribute="sex"}', values: _x5 1 stale}
      - series: 'fairwatch_alert{job="fairwatch",instance="old",model="loans",attribute="sex",metric="fpr",rule="baseline",severity="page"}'
        values: _x5 1x14 stale
      - series: 'fairwatch_alert{job="fairwatch",instance="new",model="loans",attribute="sex",metric="tpr",rule="limit",severity="page"}'
        values: _x60 1x9 stale
      - series: 'fairwatch_announcement_info{job="fairwatch",model="loans",attribute="sex",name="FairnessPage",summary="It grew.",headline="Income went missing.",url="http://fw/snapshot"}'
        values: _x6 1x13 stale
      - {series: 'fairwatch_model_info{job="fairwatch",model="loans",url="http://fw/models/loans",runbook="http://fw/runbook"}', values: 1x19 stale}
    alert_rule_test:
      - {eval_time: 5m, alertname: FairnessPage, exp_alerts: []}  # waiting for its snapshot
      - eval_time: 6m
        alertname: FairnessPage
        exp_alerts: &page
          - exp_labels: {job: fairwatch, model: loans, attribute: sex, severity: page}
            exp_annotations:
              summary: "loans: It grew."
              description: Income went missing.
              snapshot_url: http://fw/snapshot
              runbook_url: http://fw/runbook#fairnesspage
      - {eval_time: 45m, alertname: FairnessPage, exp_alerts: *page}  # the daemon is down
      - {eval_time: 65m, alertname: FairnessPage, exp_alerts: *page}
      - {eval_time: 70m, alertname: FairnessPage, exp_alerts: []}
      - {eval_time: 90m, alertname: FairnessPage, exp_alerts: []}  # another outage does not revive it

  - name: warnings are held for a while and grouped, and changed groups are their own alert
    interval: 1m
    input_series:
      - {series: 'fairwatch_baseline_frozen{model="a"}', values: 1x30}
      - {series: 'fairwatch_alert{model="a",attribute="x \"y\"",metric="fpr",rule="limit",severity="warning"}', values: 1x30}
      - {series: 'fairwatch_alert{model="a",attribute="x \"y\"",metric="tpr",rule="baseline",severity="warning"}', values: 1x30}
      - {series: 'fairwatch_alert{model="a",attribute="brief",metric="tpr",rule="baseline",severity="warning"}', values: 1x9 stale}
      - {series: 'fairwatch_alert{model="a",attribute="segment",rule="groups_changed",severity="warning"}', values: 1x30}
    alert_rule_test:
      - {eval_time: 20m, alertname: FairnessPage, exp_alerts: []}
      - eval_time: 20m
        alertname: FairnessWarning
        exp_alerts:
          - exp_labels: {model: a, attribute: x "y", severity: warning}
            exp_annotations:
              summary: 'a: an alert is open on x "y".'
              description: ""
              snapshot_url: ""
              runbook_url: docs/runbook.md#fairnesswarning
    promql_expr_test:
      - expr: count by (attribute) (ALERTS{alertname="FairnessGroupsChanged", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: '{attribute="segment"}', value: 1}]

  - name: a daemon is down when its scrape fails or its target is gone, but not while it restarts or moves
    interval: 1m
    input_series:
      - {series: 'up{job="fairwatch-failing"}', values: 1x4 0x30}
      - {series: 'up{job="fairwatch-gone"}', values: 1x4 stale}
      - {series: 'up{job="fairwatch-restarted"}', values: 1x15 0 0 0 0 0 1x10}
      - {series: 'up{job="fairwatch-moved",instance="old"}', values: 1x4 stale}
      - {series: 'up{job="fairwatch-moved",instance="new"}', values: _x7 1x30}
      - {series: 'up{job="other"}', values: 0x30}
    promql_expr_test:
      - expr: count by (alertname, job, severity) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="FairwatchDown",job="fairwatch-failing",severity="page"}', value: 1}
          - {labels: '{alertname="FairwatchDown",job="fairwatch-gone",severity="page"}', value: 1}

  - name: each fault of a model raises its own alert, and a healthy model raises none
    interval: 1m
    input_series:
      - {series: 'up{job="fairwatch"}', values: 1x80}
      - {series: 'fairwatch_last_arrival_timestamp_seconds{model="healthy",kind="predictions"}', values: 0+60x80}
      - {series: 'fairwatch_last_arrival_timestamp_seconds{model="healthy",kind="labels"}', values: 0x80}
      - {series: 'fairwatch_rows_total{model="healthy",outcome="accepted"}', values: 1+1000x80}
      - {series: 'fairwatch_rows_total{model="healthy",outcome="rejected"}', values: 0+5x80}
      - {series: 'fairwatch_rows_total{model="healthy",outcome="labelled"}', values: 0+100x80}
      - {series: 'fairwatch_labels_waiting{model="healthy"}', values: 0+1x80}
      - {series: 'fairwatch_dropped_total{job="fairwatch",model="healthy"}', values: 9x80}
      - {series: 'fairwatch_dropped_total{job="fairwatch",model="healthy",reason="duplicate"}', values: 0+1x80}
      - {series: 'fairwatch_source_unreadable_files{model="healthy"}', values: 0x80}
      - {series: 'fairwatch_kafka_lag{model="healthy"}', values: 500000x50 10 500000x30}
      - {series: 'fairwatch_kafka_up{model="healthy"}', values: 1x65 0x15}
      - {series: 'fairwatch_kafka_up{model="cut-off"}', values: 0x80}
      - {series: 'fairwatch_retrain_failed{model="healthy"}', values: 0x80}
      - {series: 'fairwatch_last_arrival_timestamp_seconds{model="silent",kind="predictions"}', values: 0x80}
      - {series: 'fairwatch_rows_total{model="never",outcome="accepted"}', values: 0x80}
      - {series: 'fairwatch_rows_total{model="rejecting",outcome="accepted"}', values: 1+100x80}
      - {series: 'fairwatch_rows_total{model="rejecting",outcome="rejected"}', values: 0+5x80}
      - {series: 'fairwatch_dropped_total{job="fairwatch",model="dropping"}', values: 0+1x80}
      - {series: 'fairwatch_dropped_total{job="fairwatch",model="one-burst"}', values: _x55 400x25}
      - {series: 'fairwatch_dropped_total{job="fairwatch",model="healthy",reason="no_response"}', values: 0+1x80}
      - {series: 'fairwatch_events_total{job="fairwatch",model="healthy",outcome="read"}', values: 0+1000x80}
      - {series: 'fairwatch_dropped_total{job="fairwatch",model="one-failure",reason="no_response"}', values: _x55 1x25}
      - {series: 'fairwatch_events_total{job="fairwatch",model="one-failure",outcome="read"}', values: 3x80}
      - {series: 'fairwatch_dropped_total{job="fairwatch",model="unanswered",reason="no_response"}', values: 0+9x80}
      - {series: 'fairwatch_events_total{job="fairwatch",model="unanswered",outcome="read"}', values: 0x80}
      - {series: 'fairwatch_labels_waiting{model="unjoined"}', values: 0+50x80}
      - {series: 'fairwatch_rows_total{model="unjoined",outcome="labelled"}', values: 0x80}
      - {series: 'fairwatch_source_unreadable_files{model="unreadable"}', values: 1x80}
      - {series: 'fairwatch_kafka_lag{model="lagging",partition="0"}', values: 60000x80}
      - {series: 'fairwatch_kafka_lag{model="lagging",partition="1"}', values: 60000x80}
      - {series: 'fairwatch_retrain_failed{model="retraining"}', values: 1x80}
    promql_expr_test:
      - expr: count by (alertname, model) (ALERTS{alertstate="firing"})
        eval_time: 70m
        exp_samples:
          - {labels: '{alertname="FairwatchStale",model="silent"}', value: 1}
          - {labels: '{alertname="FairwatchStale",model="never"}', value: 1}
          - {labels: '{alertname="FairwatchRejectingRows",model="rejecting"}', value: 1}
          - {labels: '{alertname="FairwatchDroppingRows",model="dropping"}', value: 1}
          - {labels: '{alertname="FairwatchDroppingRows",model="one-burst"}', value: 1}
          - {labels: '{alertname="FairwatchDroppingRows",model="unanswered"}', value: 1}
          - {labels: '{alertname="FairwatchLabelsNotJoining",model="unjoined"}', value: 1}
          - {labels: '{alertname="FairwatchSourceUnreadable",model="unreadable"}', value: 1}
          - {labels: '{alertname="FairwatchKafkaDisconnected",model="cut-off"}', value: 1}
          - {labels: '{alertname="FairwatchKafkaLag",model="lagging"}', value: 1}
          - {labels: '{alertname="FairwatchRetrainFailed",model="retraining"}', value: 1}

  - name: labels are missed only by a model that had them and still predicts
    interval: 5m
    input_series:
      - {series: 'fairwatch_rows_total{model="stopped",outcome="accepted"}', values: 1+9x600}
      - {series: 'fairwatch_rows_total{model="stopped",outcome="labelled"}', values: 50x600}
      - {series: 'fairwatch_rows_total{model="daily",outcome="accepted"}', values: 1+9x600}
      - {series: 'fairwatch_rows_total{model="daily",outcome="labelled"}', values: 50x287 100x287 150x30}
      - {series: 'fairwatch_rows_total{model="unlabelled",outcome="accepted"}', values: 1+9x600}
      - {series: 'fairwatch_rows_total{model="unlabelled",outcome="labelled"}', values: 0x600}
      - {series: 'fairwatch_rows_total{model="idle",outcome="accepted"}', values: 90x600}
      - {series: 'fairwatch_rows_total{model="idle",outcome="labelled"}', values: 50x600}
    promql_expr_test:
      - expr: count by (model) (ALERTS{alertname="FairwatchLabelsNotArriving", alertstate="firing"})
        eval_time: 48h20m
        exp_samples: [{labels: '{model="stopped"}', value: 1}]

  - name: a missing replica
    interval: 1m
    input_series:
      - {series: 'fairwatch_replica_up{model="m",replica="gone"}', values: 1x5 0x10}
      - {series: 'fairwatch_replica_up{model="m",replica="back"}', values: 0x12 1x3}
    promql_expr_test:
      - expr: count by (replica) (ALERTS{alertname="FairwatchReplicaMissing", alertstate="firing"})
        eval_time: 15m
        exp_samples: [{labels: '{replica="gone"}', value: 1}]

  - name: faults of the daemon
    interval: 1m
    input_series:
      - {series: 'fairwatch_errors_total{job="bad"}', values: 0x9 1x10}
      - {series: 'fairwatch_errors_total{job="good"}', values: 3x20}
      - {series: 'fairwatch_config_reload_failed{job="bad"}', values: 1x20}
      - {series: 'fairwatch_config_reload_failed{job="good"}', values: 0x20}
      - {series: 'fairwatch_delivery_failing{job="bad",receiver="chat"}', values: 1x20}
      - {series: 'fairwatch_delivery_failing{job="good",receiver="chat"}', values: 0x12 1x7}
    promql_expr_test:
      - expr: count by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="FairwatchErrors",job="bad"}', value: 1}
          - {labels: '{alertname="FairwatchConfigReloadFailed",job="bad"}', value: 1}
          - {labels: '{alertname="FairwatchDeliveryFailing",job="bad"}', value: 1}
