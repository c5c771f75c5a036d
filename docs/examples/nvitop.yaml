# nvitop draws its screen only on a terminal, and looks for processes every two
# seconds, so each must live longer than that. For one that runs in a container,
# add its image here.
version: 1
name: nvitop

agents:
  - command: [nvitop, --monitor, full]
    tty: true

sample: 1s
repeat: 5
rest: 4s

phases:
  - name: warm-up
    duration: 30s
    warmup: true
    workers: &workers [{memory: 256MiB, duty: 60}, {memory: 512MiB, duty: 0}]
    churn: &churn {rate: max, lifetime: 2500ms, duty: 5, exits: [clean, sigterm, sigkill]}
  - {name: idle, duration: 20s}
  - {name: load, duration: 20s, workers: *workers}
  - {name: churn, duration: 50s, churn: *churn}

checks: [leak, agent-alive, run-valid]
