{{- if .Values.autoscaling.enabled }}
{{- if not .Values.serviceMonitor.enabled }}
{{- fail "autoscaling reads the lag from Prometheus, so it needs serviceMonitor.enabled" }}
{{- end }}
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: {{ include "streammeans.name" . }}
  labels: {{- include "streammeans.labels" . | nindent 4 }}
spec:
  scaleTargetRef:
    kind: StatefulSet
    name: {{ include "streammeans.name" . }}
  minReplicaCount: {{ max 1 .Values.replicas }}  # with none, nothing would report the lag
  maxReplicaCount: {{ .Values.autoscaling.maxReplicas }}
  advanced:
    horizontalPodAutoscalerConfig:
      # Each change is a rebalance, so a passing spike should cause none.
      behavior:
        scaleUp: {stabilizationWindowSeconds: 120}
        scaleDown: {stabilizationWindowSeconds: 900}
  triggers:
    # The service's own figure, so KEDA needs no Kafka credentials.
    - type: prometheus
      metadata:
        serverAddress: {{ required "autoscaling needs a prometheusUrl" .Values.autoscaling.prometheusUrl | quote }}
        query: sum(max by (partition) (streammeans_lag_records{job="{{ .Release.Namespace }}/{{ include "streammeans.name" . }}"}))
        threshold: {{ .Values.autoscaling.lagPerReplica | int64 | quote }}
{{- end }}
