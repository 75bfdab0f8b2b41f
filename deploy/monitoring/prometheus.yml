# Scrapes the two workers of docs/guide/deploying.md. The alerts expect the job's name.
global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: radiofix
    static_configs:
      - targets: ["127.0.0.1:9101", "127.0.0.1:9102"]
