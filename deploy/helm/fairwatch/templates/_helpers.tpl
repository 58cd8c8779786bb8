{{/* Always contains "fairwatch", and leaves room for the suffixes that a StatefulSet adds. */}}
{{- define "fairwatch.name" -}}
{{- if contains "fairwatch" (trunc 50 .Release.Name) -}}
{{ .Release.Name | trunc 50 | trimSuffix "-" }}
{{- else -}}
{{ .Release.Name | trunc 40 | trimSuffix "-" }}-fairwatch
{{- end -}}
{{- end }}

{{- define "fairwatch.selector" -}}
app.kubernetes.io/name: fairwatch
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "fairwatch.metadata" -}}
name: {{ include "fairwatch.name" . }}
namespace: {{ .Release.Namespace | quote }}
{{ include "fairwatch.labels" . }}
{{- end }}

{{- define "fairwatch.labels" -}}
labels:
  {{- include "fairwatch.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "fairwatch.secret" -}}
{{ .Values.existingSecret | default (include "fairwatch.name" .) }}
{{- end }}

{{- define "fairwatch.config" -}}
{{- $_ := required "config.models is required; `fairwatch init LOG` drafts it" .Values.config.models -}}
{{ merge (dict "listen" "0.0.0.0:9747" "state_dir" "/var/lib/fairwatch/state") .Values.config | toYaml }}
{{- end }}

{{- define "fairwatch.scheme" -}}
{{ ternary "https" "http" (hasKey .Values.config "tls") }}
{{- end }}
