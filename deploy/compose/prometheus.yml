global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: streammeans
    # Docker's DNS answers a service's name with the address of each of its containers.
    dns_sd_configs:
      - names: [streammeans, page]
        type: A
        port: 8000
        refresh_interval: 5s
