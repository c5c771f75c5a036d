# Pull the image first: gpusoak pulls nothing. The run takes about eight hours,
# since a leak of half a MiB an hour looks flat for the first few.
version: 1
name: dcgm-exporter

agents:
  - name: dcgm-exporter
    image: nvcr.io/nvidia/k8s/dcgm-exporter:3.3.5-3.4.1-ubuntu22.04
    env: {DCGM_EXPORTER_LISTEN: "127.0.0.1:9400", DCGM_EXPORTER_INTERVAL: "1000"}
    cap_add: [SYS_ADMIN] # for the profiling metrics
    network: host
    pid_namespace: host
    scrape: http://127.0.0.1:9400/metrics
    budget: 10MiB/d
    limit: 512MiB

sample: 2s
repeat: 20
rest: 150s # longer than Go's forced garbage collection

phases:
  - name: warm-up
    duration: 45m
    warmup: true
    workers: &workers [{memory: 256MiB, duty: 60}]
    churn: &churn {rate: 2/s, duty: 5, exits: [clean, sigterm, sigkill]}
    scrapes: 5/s
  - {name: idle, duration: 3m}
  - {name: load, duration: 3m, workers: *workers}
  - {name: churn, duration: 3m, churn: *churn}
  - {name: scrape, duration: 3m, scrapes: 5/s}

checks: [leak, agent-alive, driver-health, run-valid]
