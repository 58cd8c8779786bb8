image:
  # Required: where you pushed the image built from deploy/Dockerfile.
  repository: ""
  tag: ""  # default: the chart's appVersion
  pullPolicy: IfNotPresent
imagePullSecrets: []

# fairwatch's config file. `models` is required. The chart sets `listen` and `state_dir`.
config:
  # Where people reach it, for the links in alerts. This default suits `kubectl port-forward`.
  public_url: http://localhost:9747

# A Secret with the keys write-token, read-token and admin-token. Without one, the chart makes random tokens and keeps
# them across upgrades. Tools that only render the chart, such as Argo CD, cannot keep them: give those a Secret.
existingSecret: ""

# For webhook URLs, Kafka passwords, logs and baseline files.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

persistence:
  size: 10Gi
  storageClass: ""  # default: the cluster's

# Snapshots and retraining run in child processes, which share the limit.
resources:
  requests: {cpu: 250m, memory: 512Mi}
  limits: {cpu: "2", memory: 2Gi}

podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}

# These two need the Prometheus operator. `labels` must match what your Prometheus selects.
serviceMonitor:
  enabled: false
  interval: 30s
  tlsConfig: {}  # if config.tls is set
  labels: {}
prometheusRule:
  enabled: false
  labels: {}

# A ConfigMap for Grafana's dashboard sidecar.
dashboards:
  enabled: false
  labels: {grafana_dashboard: "1"}
