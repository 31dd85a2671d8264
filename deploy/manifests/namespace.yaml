apiVersion: v1
kind: Namespace
metadata:
  name: spread-exporter
  labels:
    pod-security.kubernetes.io/enforce: restricted
