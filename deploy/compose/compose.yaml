# fairwatch with Prometheus, Alertmanager and Grafana. docs/deploy.md shows how to write the .env that this needs.
name: fairwatch

services:
  fairwatch:
    build: {context: ../.., dockerfile: deploy/Dockerfile}
    restart: unless-stopped
    init: true
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    stop_grace_period: 60s
    environment:
      FAIRWATCH_WRITE_TOKEN: ${FAIRWATCH_WRITE_TOKEN:?set it in .env}
      FAIRWATCH_READ_TOKEN: ${FAIRWATCH_READ_TOKEN:?set it in .env}
      FAIRWATCH_ADMIN_TOKEN: ${FAIRWATCH_ADMIN_TOKEN:?set it in .env}
    ports: ["127.0.0.1:9747:9747"]
    tmpfs: [/tmp]
    volumes:
      - ./fairwatch.yaml:/etc/fairwatch/fairwatch.yaml:ro
      - fairwatch:/var/lib/fairwatch

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    secrets: [read_token]
    volumes:
      - ../prometheus/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../prometheus/rules.yml:/etc/prometheus/rules.yml:ro
      - prometheus:/prometheus

  alertmanager:
    image: prom/alertmanager:v0.28.1
    restart: unless-stopped
    ports: ["127.0.0.1:9093:9093"]
    secrets: [slack_url]
    volumes:
      - ../prometheus/alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro
      - alertmanager:/alertmanager

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in .env}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/fairwatch/fairwatch-fleet.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ../../grafana/provisioning:/etc/grafana/provisioning:ro
      - ../../grafana/dashboards:/etc/grafana/dashboards/fairwatch:ro
      - grafana:/var/lib/grafana

secrets:
  read_token: {environment: FAIRWATCH_READ_TOKEN}
  slack_url: {environment: SLACK_WEBHOOK_URL}

volumes:
  fairwatch:
  prometheus:
  alertmanager:
  grafana:
