{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "fairwatch.metadata" . | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels:
      {{- include "fairwatch.selector" . | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      scheme: {{ include "fairwatch.scheme" . }}
      interval: {{ .Values.serviceMonitor.interval }}
      {{- with .Values.serviceMonitor.tlsConfig }}
      tlsConfig: {{ toJson . }}
      {{- end }}
      authorization:
        credentials: {name: {{ include "fairwatch.secret" . | quote }}, key: read-token}
      relabelings:
        # Dashboards tell installations apart by job.
        - {targetLabel: job, replacement: "{{ .Release.Namespace }}/{{ include "fairwatch.name" . }}", action: replace}
{{- end }}
