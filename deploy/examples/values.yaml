# Values for the chart, on a cluster with kube-prometheus-stack installed as the release "monitoring".
image:
  repository: registry.example.com/fairwatch
config:
  public_url: https://fairwatch.example.com
  models:
    loans:
      attributes:
        region: {column: region}
serviceMonitor: {enabled: true, labels: {release: monitoring}}
prometheusRule: {enabled: true, labels: {release: monitoring}}
dashboards: {enabled: true}
