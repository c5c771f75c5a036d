version: 1
name: demo
sample: 100ms
repeat: 5
rest: 700ms
phases:
  - name: warm-up
    duration: 7s
    warmup: true
    workers: &workers [{memory: 256MiB, duty: 60}]
    churn: &churn {rate: 3/s, parallel: 4, lifetime: 400ms, memory: 4MiB, duty: 5, exits: [clean, sigterm, sigkill]}
    scrapes: 50/s
  - {name: idle, duration: 1s}
  - {name: load, duration: 2s, workers: *workers}
  - {name: churn, duration: 3500ms, churn: *churn}
  - {name: scrape, duration: 1s, scrapes: 50/s}
checks: [leak, agent-alive, run-valid]
