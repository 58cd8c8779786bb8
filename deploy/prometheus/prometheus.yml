global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [rules.yml]

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

scrape_configs:
  # FairwatchDown looks for jobs with "fairwatch" in their name.
  - job_name: fairwatch
    authorization: {credentials_file: /run/secrets/read_token}
    static_configs:
      - targets: ["fairwatch:9747"]
