image:
  repository: ""  # required: where you pushed the image
  tag: ""  # default: the chart's appVersion
  pullSecrets: []  # names of Secrets

brokers: ""  # required
inputTopic: ""  # required
replicas: 1  # more than the input has partitions will idle

# Any option of `streammeans run`, named as its flag: {k: 8, half-life: 12h, features: [temp, rpm]}
options:
  log-format: json
  page: "off"  # it shows values and keys, and has no login

# librdkafka options that are no secret: {security.protocol: sasl_ssl}
kafka: {}

# The name of a Secret of yours. Each key is a librdkafka option, or schema-registry.
secretName: ""

# More of the container's `env`, such as a valueFrom for a Secret that has other keys.
env: []

# There is no CPU limit, as a throttled replica holds its transaction open.
resources:
  requests: {cpu: 500m, memory: 512Mi}
  limits: {memory: 2Gi}

# How long a restore may take before the pod is restarted.
restoreMinutes: 30

serviceAccountName: ""  # one of yours, for a cloud identity
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}

# These two need the Prometheus Operator. `labels` are those by which your Prometheus selects them.
serviceMonitor:
  enabled: false
  labels: {}
prometheusRule:
  enabled: false  # the rules cover every model, so turn them on in one release only
  labels: {}

# Needs KEDA and the ServiceMonitor. `replicas` is then the least.
autoscaling:
  enabled: false
  prometheusUrl: ""
  maxReplicas: 4
  lagPerReplica: 500000  # messages
