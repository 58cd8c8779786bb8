# Written by `python -m deploy.prometheus.generate`.
groups:
- name: fairwatch-fairness
  rules:
  - alert: FairnessPage
    expr: |-
      max by (job, namespace, model, attribute) (fairwatch_alert{severity="page", rule!="groups_changed"} unless on (job, namespace, model, attribute, instance) fairwatch_snapshot_pending)
      or (
        max by (job, namespace, model, attribute) (last_over_time(fairwatch_alert{severity="page", rule!="groups_changed"}[6h]))
        and on (job, namespace, model, attribute) ALERTS{alertname="FairnessPage", alertstate="firing"}
        unless on (job, namespace, model) fairwatch_baseline_frozen
      )
    for: 0s
    labels:
      severity: page
    annotations:
      summary: '{{ $labels.model }}: {{ $s := printf `fairwatch_announcement_info{job=%q,namespace=%q,model=%q,attribute=%q,name="FairnessPage"}`
        $labels.job $labels.namespace $labels.model $labels.attribute }}{{ with printf `%s or on () last_over_time(%s[1d])`
        $s $s | query }}{{ . | first | label "summary" }}{{ else }}an alert is open on {{ $labels.attribute }}.{{
        end }}'
      description: '{{ $s := printf `fairwatch_announcement_info{job=%q,namespace=%q,model=%q,attribute=%q,name="FairnessPage"}`
        $labels.job $labels.namespace $labels.model $labels.attribute }}{{ with printf `%s or on () last_over_time(%s[1d])`
        $s $s | query }}{{ . | first | label "headline" }}{{ else }}{{ end }}'
      snapshot_url: '{{ $s := printf `fairwatch_announcement_info{job=%q,namespace=%q,model=%q,attribute=%q,name="FairnessPage"}`
        $labels.job $labels.namespace $labels.model $labels.attribute }}{{ with printf `%s or on () last_over_time(%s[1d])`
        $s $s | query }}{{ . | first | label "url" }}{{ else }}{{ end }}'
      runbook_url: '{{ $s := printf `fairwatch_model_info{job=%q,namespace=%q}` $labels.job $labels.namespace }}{{
        with printf `%s or on () last_over_time(%s[1d])` $s $s | query }}{{ . | first | label "runbook" }}{{ else
        }}docs/runbook.md{{ end }}#fairnesspage'
  - alert: FairnessWarning
    expr: |-
      max by (job, namespace, model, attribute) (fairwatch_alert{severity="warning", rule!="groups_changed"})
      or (
        max by (job, namespace, model, attribute) (last_over_time(fairwatch_alert{severity="warning", rule!="groups_changed"}[6h]))
        and on (job, namespace, model, attribute) ALERTS{alertname="FairnessWarning", alertstate="firing"}
        unless on (job, namespace, model) fairwatch_baseline_frozen
      )
    for: 15m
    labels:
      severity: warning
    annotations:
      summary: '{{ $labels.model }}: {{ $s := printf `fairwatch_announcement_info{job=%q,namespace=%q,model=%q,attribute=%q,name="FairnessWarning"}`
        $labels.job $labels.namespace $labels.model $labels.attribute }}{{ with printf `%s or on () last_over_time(%s[1d])`
        $s $s | query }}{{ . | first | label "summary" }}{{ else }}an alert is open on {{ $labels.attribute }}.{{
        end }}'
      description: '{{ $s := printf `fairwatch_announcement_info{job=%q,namespace=%q,model=%q,attribute=%q,name="FairnessWarning"}`
        $labels.job $labels.namespace $labels.model $labels.attribute }}{{ with printf `%s or on () last_over_time(%s[1d])`
        $s $s | query }}{{ . | first | label "headline" }}{{ else }}{{ end }}'
      snapshot_url: '{{ $s := printf `fairwatch_announcement_info{job=%q,namespace=%q,model=%q,attribute=%q,name="FairnessWarning"}`
        $labels.job $labels.namespace $labels.model $labels.attribute }}{{ with printf `%s or on () last_over_time(%s[1d])`
        $s $s | query }}{{ . | first | label "url" }}{{ else }}{{ end }}'
      runbook_url: '{{ $s := printf `fairwatch_model_info{job=%q,namespace=%q}` $labels.job $labels.namespace }}{{
        with printf `%s or on () last_over_time(%s[1d])` $s $s | query }}{{ . | first | label "runbook" }}{{ else
        }}docs/runbook.md{{ end }}#fairnesswarning'
  - alert: FairnessGroupsChanged
    expr: |-
      max by (job, namespace, model, attribute) (fairwatch_alert{rule="groups_changed"})
      or (
        max by (job, namespace, model, attribute) (last_over_time(fairwatch_alert{rule="groups_changed"}[6h]))
        and on (job, namespace, model, attribute) ALERTS{alertname="FairnessGroupsChanged", alertstate="firing"}
        unless on (job, namespace, model) fairwatch_baseline_frozen
      )
    for: 0s
    labels:
      severity: warning
    annotations:
      summary: '{{ $labels.model }}: {{ $s := printf `fairwatch_announcement_info{job=%q,namespace=%q,model=%q,attribute=%q,name="FairnessGroupsChanged"}`
        $labels.job $labels.namespace $labels.model $labels.attribute }}{{ with printf `%s or on () last_over_time(%s[1d])`
        $s $s | query }}{{ . | first | label "summary" }}{{ else }}an alert is open on {{ $labels.attribute }}.{{
        end }}'
      description: '{{ $s := printf `fairwatch_announcement_info{job=%q,namespace=%q,model=%q,attribute=%q,name="FairnessGroupsChanged"}`
        $labels.job $labels.namespace $labels.model $labels.attribute }}{{ with printf `%s or on () last_over_time(%s[1d])`
        $s $s | query }}{{ . | first | label "headline" }}{{ else }}{{ end }}'
      snapshot_url: '{{ $s := printf `fairwatch_announcement_info{job=%q,namespace=%q,model=%q,attribute=%q,name="FairnessGroupsChanged"}`
        $labels.job $labels.namespace $labels.model $labels.attribute }}{{ with printf `%s or on () last_over_time(%s[1d])`
        $s $s | query }}{{ . | first | label "url" }}{{ else }}{{ end }}'
      runbook_url: '{{ $s := printf `fairwatch_model_info{job=%q,namespace=%q}` $labels.job $labels.namespace }}{{
        with printf `%s or on () last_over_time(%s[1d])` $s $s | query }}{{ . | first | label "runbook" }}{{ else
        }}docs/runbook.md{{ end }}#fairnessgroupschanged'
- name: fairwatch-monitor
  rules:
  - alert: FairwatchDown
    expr: |-
      group by (job, namespace) (last_over_time(up{job=~".*fairwatch.*"}[1d]))
      unless min by (job, namespace) (up{job=~".*fairwatch.*"}) == 1
    for: 5m
    labels:
      severity: page
    annotations:
      summary: fairwatch ({{ $labels.job }}) cannot be scraped, so its models are not watched.
      description: Check that it runs, and read the end of its log. If it runs, check Prometheus's read token.
      runbook_url: '{{ $s := printf `fairwatch_model_info{job=%q,namespace=%q}` $labels.job $labels.namespace }}{{
        with printf `%s or on () last_over_time(%s[1d])` $s $s | query }}{{ . | first | label "runbook" }}{{ else
        }}docs/runbook.md{{ end }}#fairwatchdown'
  - alert: FairwatchStale
    expr: |-
      time() - max by (job, namespace, model) (fairwatch_last_arrival_timestamp_seconds{kind="predictions"}) > 45 * 60
      or sum by (job, namespace, model) (fairwatch_rows_total{outcome=~"accepted"}) == 0
    for: 15m
    labels:
      severity: warning
    annotations:
      summary: '{{ $labels.model }}: predictions are not arriving.'
      model_url: '{{ $s := printf `fairwatch_model_info{job=%q,namespace=%q,model=%q}` $labels.job $labels.namespace
        $labels.model }}{{ with printf `%s or on () last_over_time(%s[1d])` $s $s | query }}{{ . | first | label
        "url" }}{{ else }}{{ end }}'
      runbook_url: '{{ $s := printf `fairwatch_model_info{job=%q,namespace=%q}` $labels.job $labels.namespace }}{{
        with printf `%s or on () last_over_time(%s[1d])` $s $s | query }}{{ . | first | label "runbook" }}{{ else
        }}docs/runbook.md{{ end }}#fairwatchstale'
  - alert: FairwatchRejectingRows
    expr: |-
      sum by (job, namespace, model) (rate(fairwatch_rows_total{outcome=~"rejected"}[30m]))
      / sum by (job, namespace, model) (rate(fairwatch_rows_total{outcome=~"accepted|rejected"}[30m])) > 0.01
    for: 15m
    labels:
      severity: warning
    annotations:
      summary: '{{ $labels.model }}: {{ $value | humanizePercentage }} of predictions are rejected.'
      model_url: '{{ $s := printf `fairwatch_model_info{job=%q,namespace=%q,model=%q}` $labels.job $labels.namespace
        $labels.model }}{{ with printf `%s or on () last_over_time(%s[1d])` $s $s | query }}{{ . | first | label
        "url" }}{{ else }}{{ end }}'
      runbook_url: '{{ $s := printf `fairwatch_model_info{job=%q,namespace=%q}` $labels.job $labels.namespace }}{{
        with printf `%s or on () last_over_time(%s[1d])` $s $s | query }}{{ . | first | label "runbook" }}{{ else
        }}docs/runbook.md{{ end }}#fairwatchrejectingrows'
  - alert: FairwatchDroppingRows
    expr: |-
      sum by (job, namespace, model, source, reason) (
        ((fairwatch_dropped_total{reason!~"duplicate|other_component|no_response"} unless last_over_time(fairwatch_dropped_total{reason!~"duplicate|other_component|no_response"}[1d] offset 30m)) and on (job, instance) up{job=~".*fairwatch.*"} offset 30m == 1)
        or increase(fairwatch_dropped_total{reason!~"duplicate|other_component|no_response"}[30m])
      ) > 0
      or sum by (job, namespace, model, source, reason) (
        ((fairwatch_dropped_total{reason="no_response"} unless last_over_time(fairwatch_dropped_total{reason="no_response"}[1d] offset 30m)) and on (job, instance) up{job=~".*fairwatch.*"} offset 30m == 1)
        or increase(fairwatch_dropped_total{reason="no_response"}[30m])
      ) > 10 > on (job, namespace, model) group_left
      0.05 * sum by (job, namespace, model) (increase(fairwatch_events_total{outcome="read"}[30m]))
    for: 5m
    labels:
      severity: warning
    annotations:
      summary: '{{ $labels.model }}: traffic from {{ $labels.source }} is dropped ({{ $labels.reason }}).'
      model_url: '{{ $s := printf `fairwatch_model_info{job=%q,namespace=%q,model=%q}` $labels.job $labels.namespace
        $labels.model }}{{ with printf `%s or on () last_over_time(%s[1d])` $s $s | query }}{{ . | first | label
        "url" }}{{ else }}{{ end }}'
      runbook_url: '{{ $s := printf `fairwatch_model_info{job=%q,namespace=%q}` $labels.job $labels.namespace }}{{
        with printf `%s or on () last_over_time(%s[1d])` $s $s | query }}{{ . | first | label "runbook" }}{{ else
        }}docs/runbook.md{{ end }}#fairwatchdroppingrows'
  - alert: FairwatchLabelsNotArriving
    expr: |-
      (sum by (job, namespace, model) (fairwatch_rows_total{outcome=~"labelled"}) > 0) == sum by (job, namespace, model) (fairwatch_rows_total{outcome=~"labelled"} offset 2d)
      and sum by (job, namespace, model) (fairwatch_rows_total{outcome=~"accepted"}) > sum by (job, namespace, model) (fairwatch_rows_total{outcome=~"accepted"} offset 2d)
    for: 15m
    labels:
      severity: warning
    annotations:
      summary: '{{ $labels.model }}: no prediction has been given a label for two days.'
      model_url: '{{ $s := printf `fairwatch_model_info{job=%q,namespace=%q,model=%q}` $labels.job $labels.namespace
        $labels.model }}{{ with printf `%s or on () last_over_time(%s[1d])` $s $s | query }}{{ . | first | label
        "url" }}{{ else }}{{ end }}'
      runbook_url: '{{ $s := printf `fairwatch_model_info{job=%q,namespace=%q}` $labels.job $labels.namespace }}{{
        with printf `%s or on () last_over_time(%s[1d])` $s $s | query }}{{ . | first | label "runbook" }}{{ else
        }}docs/runbook.md{{ end }}#fairwatchlabelsnotarriving'
  - alert: FairwatchLabelsNotJoining
    expr: |-
      sum by (job, namespace, model) (delta(fairwatch_labels_waiting[1h])) > 0
      and sum by (job, namespace, model) (increase(fairwatch_rows_total{outcome=~"labelled"}[1h])) == 0
    for: 30m
    labels:
      severity: warning
    annotations:
      summary: '{{ $labels.model }}: labels arrive, but their ids match no prediction.'
      model_url: '{{ $s := printf `fairwatch_model_info{job=%q,namespace=%q,model=%q}` $labels.job $labels.namespace
        $labels.model }}{{ with printf `%s or on () last_over_time(%s[1d])` $s $s | query }}{{ . | first | label
        "url" }}{{ else }}{{ end }}'
      runbook_url: '{{ $s := printf `fairwatch_model_info{job=%q,namespace=%q}` $labels.job $labels.namespace }}{{
        with printf `%s or on () last_over_time(%s[1d])` $s $s | query }}{{ . | first | label "runbook" }}{{ else
        }}docs/runbook.md{{ end }}#fairwatchlabelsnotjoining'
  - alert: FairwatchSourceUnreadable
    expr: max by (job, namespace, model, kind) (fairwatch_source_unreadable_files) > 0
    for: 15m
    labels:
      severity: warning
    annotations:
      summary: '{{ $labels.model }}: files of {{ $labels.kind }} cannot be read.'
      model_url: '{{ $s := printf `fairwatch_model_info{job=%q,namespace=%q,model=%q}` $labels.job $labels.namespace
        $labels.model }}{{ with printf `%s or on () last_over_time(%s[1d])` $s $s | query }}{{ . | first | label
        "url" }}{{ else }}{{ end }}'
      runbook_url: '{{ $s := printf `fairwatch_model_info{job=%q,namespace=%q}` $labels.job $labels.namespace }}{{
        with printf `%s or on () last_over_time(%s[1d])` $s $s | query }}{{ . | first | label "runbook" }}{{ else
        }}docs/runbook.md{{ end }}#fairwatchsourceunreadable'
  - alert: FairwatchKafkaDisconnected
    expr: min by (job, namespace, model, topic) (fairwatch_kafka_up) == 0
    for: 10m
    labels:
      severity: warning
    annotations:
      summary: '{{ $labels.model }}: the Kafka topic {{ $labels.topic }} cannot be read.'
      model_url: '{{ $s := printf `fairwatch_model_info{job=%q,namespace=%q,model=%q}` $labels.job $labels.namespace
        $labels.model }}{{ with printf `%s or on () last_over_time(%s[1d])` $s $s | query }}{{ . | first | label
        "url" }}{{ else }}{{ end }}'
      runbook_url: '{{ $s := printf `fairwatch_model_info{job=%q,namespace=%q}` $labels.job $labels.namespace }}{{
        with printf `%s or on () last_over_time(%s[1d])` $s $s | query }}{{ . | first | label "runbook" }}{{ else
        }}docs/runbook.md{{ end }}#fairwatchkafkadisconnected'
  - alert: FairwatchKafkaLag
    expr: sum by (job, namespace, model, topic) (fairwatch_kafka_lag) > 100000
    for: 30m
    labels:
      severity: warning
    annotations:
      summary: '{{ $labels.model }}: {{ $value | humanize }} messages of {{ $labels.topic }} are unread.'
      model_url: '{{ $s := printf `fairwatch_model_info{job=%q,namespace=%q,model=%q}` $labels.job $labels.namespace
        $labels.model }}{{ with printf `%s or on () last_over_time(%s[1d])` $s $s | query }}{{ . | first | label
        "url" }}{{ else }}{{ end }}'
      runbook_url: '{{ $s := printf `fairwatch_model_info{job=%q,namespace=%q}` $labels.job $labels.namespace }}{{
        with printf `%s or on () last_over_time(%s[1d])` $s $s | query }}{{ . | first | label "runbook" }}{{ else
        }}docs/runbook.md{{ end }}#fairwatchkafkalag'
  - alert: FairwatchReplicaMissing
    expr: min by (job, namespace, model, replica) (fairwatch_replica_up) == 0
    for: 5m
    labels:
      severity: warning
    annotations:
      summary: '{{ $labels.model }}: the replica {{ $labels.replica }} is silent or refused, so the gaps lack its
        traffic.'
      model_url: '{{ $s := printf `fairwatch_model_info{job=%q,namespace=%q,model=%q}` $labels.job $labels.namespace
        $labels.model }}{{ with printf `%s or on () last_over_time(%s[1d])` $s $s | query }}{{ . | first | label
        "url" }}{{ else }}{{ end }}'
      runbook_url: '{{ $s := printf `fairwatch_model_info{job=%q,namespace=%q}` $labels.job $labels.namespace }}{{
        with printf `%s or on () last_over_time(%s[1d])` $s $s | query }}{{ . | first | label "runbook" }}{{ else
        }}docs/runbook.md{{ end }}#fairwatchreplicamissing'
  - alert: FairwatchRetrainFailed
    expr: max by (job, namespace, model) (fairwatch_retrain_failed) == 1
    for: 5m
    labels:
      severity: warning
    annotations:
      summary: '{{ $labels.model }}: the last scheduled retraining failed or was missed.'
      model_url: '{{ $s := printf `fairwatch_model_info{job=%q,namespace=%q,model=%q}` $labels.job $labels.namespace
        $labels.model }}{{ with printf `%s or on () last_over_time(%s[1d])` $s $s | query }}{{ . | first | label
        "url" }}{{ else }}{{ end }}'
      runbook_url: '{{ $s := printf `fairwatch_model_info{job=%q,namespace=%q}` $labels.job $labels.namespace }}{{
        with printf `%s or on () last_over_time(%s[1d])` $s $s | query }}{{ . | first | label "runbook" }}{{ else
        }}docs/runbook.md{{ end }}#fairwatchretrainfailed'
  - alert: FairwatchErrors
    expr: sum by (job, namespace) (increase(fairwatch_errors_total[30m])) > 0
    for: 0s
    labels:
      severity: warning
    annotations:
      summary: fairwatch ({{ $labels.job }}) failed to store or to compute. Is its disk full?
      runbook_url: '{{ $s := printf `fairwatch_model_info{job=%q,namespace=%q}` $labels.job $labels.namespace }}{{
        with printf `%s or on () last_over_time(%s[1d])` $s $s | query }}{{ . | first | label "runbook" }}{{ else
        }}docs/runbook.md{{ end }}#fairwatcherrors'
  - alert: FairwatchConfigReloadFailed
    expr: max by (job, namespace) (fairwatch_config_reload_failed) == 1
    for: 5m
    labels:
      severity: warning
    annotations:
      summary: fairwatch ({{ $labels.job }}) refused its new config, and would not start with it.
      runbook_url: '{{ $s := printf `fairwatch_model_info{job=%q,namespace=%q}` $labels.job $labels.namespace }}{{
        with printf `%s or on () last_over_time(%s[1d])` $s $s | query }}{{ . | first | label "runbook" }}{{ else
        }}docs/runbook.md{{ end }}#fairwatchconfigreloadfailed'
  - alert: FairwatchDeliveryFailing
    expr: max by (job, namespace, receiver) (fairwatch_delivery_failing) == 1
    for: 10m
    labels:
      severity: warning
    annotations:
      summary: fairwatch ({{ $labels.job }}) cannot deliver alerts to {{ $labels.receiver }}.
      runbook_url: '{{ $s := printf `fairwatch_model_info{job=%q,namespace=%q}` $labels.job $labels.namespace }}{{
        with printf `%s or on () last_over_time(%s[1d])` $s $s | query }}{{ . | first | label "runbook" }}{{ else
        }}docs/runbook.md{{ end }}#fairwatchdeliveryfailing'
