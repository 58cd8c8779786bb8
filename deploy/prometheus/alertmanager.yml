route:
  receiver: chat
  group_by: [alertname, job, namespace, model, attribute]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 24h
  # To wake someone, add a route with the matcher severity="page" and your pager's receiver.

inhibit_rules:
  # A page says all that the warnings of its attribute would.
  - source_matchers: ['alertname="FairnessPage"']
    target_matchers: ['alertname="FairnessWarning"']
    equal: [job, namespace, model, attribute]

receivers:
  - name: chat
    slack_configs:
      - api_url_file: /run/secrets/slack_url
        send_resolved: true
        title: '{{ .Status | title }}: {{ .CommonLabels.alertname }}'
        title_link: '{{ or .CommonAnnotations.snapshot_url .CommonAnnotations.model_url }}'
        # Group names come from the log, so they are escaped as Slack asks.
        text: |-
          {{ range .Alerts -}}
          {{ printf "%s %s" .Annotations.summary .Annotations.description | reReplaceAll "&" "&amp;" | reReplaceAll "<" "&lt;" | reReplaceAll ">" "&gt;" }}
          Runbook: {{ .Annotations.runbook_url }}
          {{ end }}
