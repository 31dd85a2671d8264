# For a Prometheus that runs in the cluster without prometheus-operator, and may list
# and watch pods. Merge this into its configuration, and add rules/spread.rules.yaml
# to its rule_files.
scrape_configs:
  # The rules select this job name.
  - job_name: spread-exporter
    # Without this, each workload's namespace would give way to a target label of that name.
    honor_labels: true
    scrape_interval: 30s
    # Each replica is a target. Scraping the Service would mix their counters.
    kubernetes_sd_configs:
      - role: pod
        selectors:
          - role: pod
            label: app.kubernetes.io/name=spread-exporter
    relabel_configs:
      - source_labels: [__meta_kubernetes_pod_container_port_name]
        regex: metrics
        action: keep
      - source_labels: [__meta_kubernetes_pod_phase]
        regex: Succeeded|Failed
        action: drop
