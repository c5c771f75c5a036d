# Format version 1 as first promised. It must keep its meaning: add files, never edit this one.
version: 1
name: exporter-under-churn
sample: 1s
repeat: 5                    # of the phases that are not warm-up
rest: 10s
agents:
  - name: exporter
    command: [nvitop-exporter, --port, "8000"]
    scrape: http://127.0.0.1:8000/metrics
    budget: 5MiB/d
    limit: 512MiB
phases:
  - {name: warm-up, duration: 30s, warmup: true, churn: {rate: 2/s}}
  - {name: idle, duration: 1m}
  - {name: load, duration: 1m, workers: [{memory: 256MiB, duty: 30}, {memory: 512MiB, duty: 0}]}
  - name: churn
    duration: 1m
    churn: {rate: max, parallel: 10, lifetime: 1500ms, memory: 4MiB, duty: 5, exits: [clean, sigterm, sigkill]}
  - {name: scrape, duration: 1m, scrapes: 20/s}
  - {name: train, duration: 5m, job: {command: [python, train.py]}}   # stopped with the phase
checks: [leak, agent-alive, run-valid]
