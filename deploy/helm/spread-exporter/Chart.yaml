apiVersion: v2
name: spread-exporter
description: Prometheus exporter, alerts and dashboards for pod topology spread, disruption budgets and evictions
type: application
version: 0.1.0
appVersion: 0.1.0
# matchLabelKeys and unhealthyPodEvictionPolicy are on by default from 1.27.
kubeVersion: ">=1.27.0-0"
keywords: [prometheus, exporter, topology-spread, descheduler]
