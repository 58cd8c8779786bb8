apiVersion: v1
kind: Service
metadata:
  {{- include "fairwatch.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "fairwatch.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 9747, targetPort: http}
