# nvitop-exporter 1.3.1 fails this, as it keeps the series of dead processes.
version: 1
name: nvitop-exporter

agents:
  - command: [nvitop-exporter, --bind-address, 127.0.0.1, --port, "8000"]
    scrape: http://127.0.0.1:8000/metrics
    limit: 512MiB
    accuracy: {preset: nvitop-exporter}

sample: 1s
repeat: 5
rest: 4s

phases:
  - name: warm-up
    duration: 30s
    warmup: true
    workers: &workers [{memory: 256MiB, duty: 60}, {memory: 512MiB, duty: 0}]
    churn: &churn {rate: max, lifetime: 1500ms, duty: 5, exits: [clean, sigterm, sigkill]}
    scrapes: 20/s
  - {name: idle, duration: 10s}
  - {name: load, duration: 10s, workers: *workers}
  - {name: churn, duration: 50s, churn: *churn}
  - {name: scrape, duration: 10s, scrapes: 20/s}

checks: [leak, agent-alive, agent-accuracy, run-valid]
