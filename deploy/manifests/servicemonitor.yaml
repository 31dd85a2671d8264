---
# Source: spread-exporter/templates/servicemonitor.yaml
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  labels:
    app.kubernetes.io/instance: spread-exporter
    app.kubernetes.io/name: spread-exporter
    app.kubernetes.io/version: 0.1.0
  name: spread-exporter
  namespace: spread-exporter
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels:
      app.kubernetes.io/name: spread-exporter
      app.kubernetes.io/instance: "spread-exporter"
  endpoints:
    - port: metrics
      honorLabels: true
      interval: 30s
      scheme: http

