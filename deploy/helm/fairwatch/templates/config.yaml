apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "fairwatch.metadata" . | nindent 2 }}
data:
  fairwatch.yaml: |
    {{- include "fairwatch.config" . | nindent 4 }}
