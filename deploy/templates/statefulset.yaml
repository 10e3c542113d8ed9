# The pods hold no state. A transactional id is made from the host name, and with a lasting one a
# restarted pod ends its predecessor's open transaction at once.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "streammeans.name" . }}
  labels: {{- include "streammeans.labels" . | nindent 4 }}
spec:
  serviceName: {{ include "streammeans.name" . }}
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  podManagementPolicy: Parallel
  minReadySeconds: 10
  selector:
    matchLabels: {{- include "streammeans.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "streammeans.labels" . | nindent 8 }}
        {{- with .Values.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      annotations: {{- toYaml .Values.podAnnotations | nindent 8 }}
    spec:
      # A Service named streammeans would set STREAMMEANS_PORT, and unknown variables are refused.
      enableServiceLinks: false
      automountServiceAccountToken: false
      {{- with .Values.serviceAccountName }}
      serviceAccountName: {{ . | quote }}
      {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ . | quote }}
        {{- end }}
      {{- end }}
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      nodeSelector: {{- toYaml .Values.nodeSelector | nindent 8 }}
      tolerations: {{- toYaml .Values.tolerations | nindent 8 }}
      affinity: {{- toYaml .Values.affinity | nindent 8 }}
      containers:
        - name: streammeans
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          env: {{- include "streammeans.variables" . | nindent 12 }}
          ports:
            - {name: http, containerPort: 8000}
          # Neither path fails on bad data. /healthz does in a restore of over five minutes, and one
          # also follows a Kafka failure, so liveness is as patient as start-up.
          startupProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: {{ mul .Values.restoreMinutes 12 }}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 30
            timeoutSeconds: 10
            failureThreshold: {{ max 3 (mul (sub .Values.restoreMinutes 5) 2) }}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
          resources: {{- toYaml .Values.resources | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
      {{- with .Values.secretName }}
          volumeMounts:
            - {name: secrets, mountPath: /etc/streammeans/secrets, readOnly: true}
      volumes:
        - name: secrets
          secret: {secretName: {{ . | quote }}}
      {{- end }}
