# A playground, with no passwords and no lasting data. See docs/deploy.md.
#   docker compose up [--scale streammeans=3]
name: streammeans

x-streammeans: &streammeans
  build:
    context: .
    dockerfile: deploy/Dockerfile
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: on-failure
  stop_grace_period: 30s
  depends_on:
    topic:
      condition: service_completed_successfully
  environment:
    STREAMMEANS_BROKERS: kafka:19092
    STREAMMEANS_INPUT_TOPIC: pumps
    STREAMMEANS_DEVICE_FIELD: pump
    STREAMMEANS_PAGE: "on"
    # Both are short, so that there is something to see within minutes.
    STREAMMEANS_BASELINE: 40000records
    STREAMMEANS_HALF_LIFE: 20000records

services:
  streammeans: *streammeans

  # One more replica of the same model. It is apart because a service with a fixed port cannot scale.
  page:
    <<: *streammeans
    ports: ["127.0.0.1:8000:8000"]

  sensors:
    <<: *streammeans
    entrypoint: [python, -m, processor.demo]
    healthcheck:
      disable: true

  kafka:
    image: apache/kafka:4.4.0
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,INTERNAL://:19092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INTERNAL://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INTERNAL
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      # The sensors never stop, and must not fill the disk.
      KAFKA_LOG_RETENTION_HOURS: 1
      KAFKA_LOG_ROLL_HOURS: 1
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:19092", --list]
      interval: 15s
      timeout: 30s
      start_period: 2m

  topic:
    image: apache/kafka:4.4.0
    entrypoint: [/opt/kafka/bin/kafka-topics.sh]
    command: --bootstrap-server kafka:19092 --create --if-not-exists --topic pumps --partitions 6
    depends_on:
      kafka:
        condition: service_healthy

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy/compose/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./deploy/alerts.yml:/etc/prometheus/alerts.yml:ro

  grafana:
    image: grafana/grafana:12.1.0
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/streammeans.json
    volumes:
      - ./deploy/compose/grafana-datasource.yml:/etc/grafana/provisioning/datasources/prometheus.yml:ro
      - ./deploy/compose/grafana-dashboards.yml:/etc/grafana/provisioning/dashboards/streammeans.yml:ro
      - ./deploy/dashboard.json:/etc/grafana/dashboards/streammeans.json:ro
