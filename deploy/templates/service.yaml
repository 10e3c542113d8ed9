apiVersion: v1
kind: Service
metadata:
  name: {{ include "streammeans.name" . }}
  labels: {{- include "streammeans.labels" . | nindent 4 }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true  # a replica that is not ready has metrics too
  selector: {{- include "streammeans.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 8000, targetPort: http}
