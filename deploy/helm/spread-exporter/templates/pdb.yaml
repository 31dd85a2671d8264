{{- if gt (int .Values.replicas) 1 -}}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "spread-exporter.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  {{- /* A broken exporter must not hold up a drain. */}}
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "spread-exporter.selector" . | nindent 6 }}
{{- end }}
