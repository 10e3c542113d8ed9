{{- if .Values.serviceMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ include "streammeans.name" . }}
  labels:
    {{- include "streammeans.labels" . | nindent 4 }}
    {{- with .Values.serviceMonitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels: {{- include "streammeans.selector" . | nindent 6 }}
  endpoints:
    - port: http
      interval: 15s
      relabelings:
        # The alerts tell models apart by job, and a release's name is unique only in its namespace.
        - targetLabel: job
          replacement: {{ .Release.Namespace }}/{{ include "streammeans.name" . }}
{{- end }}
