# For a pipeline that soaks an agent every night:
#   gpusoak run nightly --format junit --match dcgm-exporter
version: 1
name: nightly
description: The driver check, then eight hours of agent-leak with a budget of 10 MiB a day.

sample: 1s
repeat: 24
rest: 2m30s # spans Go's forced garbage collection, which comes every two minutes
budget: 10MiB/d
vantages: [inside, neighbour]

phases:
  # The phases of driver-check, one time.
  - name: turn-1
    duration: 15s
    once: true
    workers:
      - {memory: 256MiB, duty: 30}
      - {memory: 512MiB, duty: 0}
      - {memory: 1GiB, duty: 0}

  - name: turn-2
    duration: 15s
    once: true
    workers:
      - {memory: 256MiB, duty: 0}
      - {memory: 512MiB, duty: 55}
      - {memory: 1GiB, duty: 0}

  - name: turn-3
    duration: 15s
    once: true
    workers:
      - {memory: 256MiB, duty: 0}
      - {memory: 512MiB, duty: 0}
      - {memory: 1GiB, duty: 80}

  - name: share
    duration: 15s
    once: true
    workers:
      - {memory: 256MiB, duty: 0}
      - {memory: 512MiB, duty: 50}
      - {memory: 1GiB, duty: 25}

  - name: across-turn
    duration: 15s
    once: true
    workers:
      - {memory: 256MiB, duty: 0}
      - {memory: 512MiB, duty: 55, container: second}
      - {memory: 1GiB, duty: 0, container: second}

  - name: across-share
    duration: 15s
    once: true
    workers:
      - {memory: 256MiB, duty: 50}
      - {memory: 512MiB, duty: 25, container: second}
      - {memory: 1GiB, duty: 0, container: second}

  - name: exits
    duration: 9s
    once: true
    churn: {rate: 2/s, parallel: 3, lifetime: 1500ms, memory: 256MiB, exits: [clean, sigterm, sigkill]}

  # The phases of agent-leak, for eight hours with their rests.
  - name: warm-up
    duration: 45m30s
    warmup: true
    workers: &load [{memory: 256MiB, duty: 60}, {memory: 512MiB, duty: 0}]
    churn: &churn {rate: max, parallel: 10, lifetime: 1500ms, memory: 4MiB, duty: 5, exits: [clean, sigterm, sigkill]}
    scrapes: 20/s

  - name: idle
    duration: 1m

  - name: load
    duration: 1m
    workers: *load

  - name: churn
    duration: 5m
    churn: *churn

  - name: scrape
    duration: 1m
    scrapes: 20/s
