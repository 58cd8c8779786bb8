apiVersion: 1
providers:
  - name: fairwatch
    folder: fairwatch
    type: file
    options:
      path: /etc/grafana/dashboards/fairwatch
