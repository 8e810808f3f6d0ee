# A whole configuration for Prometheus: put in your hosts, and run `prometheus --config.file=prometheus.yaml`.
# The alert rules know the coordinator by the job name below. Paths are relative to this file.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yaml]

scrape_configs:
  - job_name: shoal-coordinator
    authorization: {credentials_file: http-token}
    static_configs:
      - targets: ["10.0.0.1:7480"]

  - job_name: shoal-worker
    authorization: {credentials_file: http-token}
    static_configs:
      - targets: ["10.0.0.2:7480", "10.0.0.3:7480"]
