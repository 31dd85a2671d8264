apiVersion: v1
kind: Service
metadata:
  {{- include "spread-exporter.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "spread-exporter.selector" . | nindent 4 }}
  ports:
    - name: metrics
      port: 19737
      targetPort: metrics
