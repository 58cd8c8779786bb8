{{- if not .Values.existingSecret }}
{{- $kept := (lookup "v1" "Secret" .Release.Namespace (include "fairwatch.name" .)).data | default dict }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "fairwatch.metadata" . | nindent 2 }}
data:
  {{- range list "write-token" "read-token" "admin-token" }}
  {{ . }}: {{ get $kept . | default (randAlphaNum 40 | b64enc) | quote }}
  {{- end }}
{{- end }}
