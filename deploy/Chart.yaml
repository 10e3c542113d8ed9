# This folder is the chart, so that it reads alerts.yml itself and no copy can drift.
apiVersion: v2
name: streammeans
description: Online k-means for Kafka topics, exactly once
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
