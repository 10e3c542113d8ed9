apiVersion: 1
providers:
  - name: streammeans
    type: file
    options:
      path: /etc/grafana/dashboards
