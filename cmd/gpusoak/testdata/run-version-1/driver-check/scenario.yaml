version: 1
name: driver-check
description: "Hold NVML's figures against workers of known size and duty, from the host and from containers."
sample: 250ms
repeat: 1
rest: 1.125s
phases:
  - name: turn-1
    duration: 5.625s
    workers:
      - memory: 256MiB
        duty: 30
      - memory: 512MiB
      - memory: 1GiB
  - name: turn-2
    duration: 5.625s
    workers:
      - memory: 256MiB
      - memory: 512MiB
        duty: 55
      - memory: 1GiB
  - name: turn-3
    duration: 5.625s
    workers:
      - memory: 256MiB
      - memory: 512MiB
      - memory: 1GiB
        duty: 80
  - name: share
    duration: 5.625s
    workers:
      - memory: 256MiB
      - memory: 512MiB
        duty: 50
      - memory: 1GiB
        duty: 25
  - name: across-turn
    duration: 5.625s
    workers:
      - memory: 256MiB
      - memory: 512MiB
        duty: 55
        container: second
      - memory: 1GiB
        container: second
  - name: across-share
    duration: 5.625s
    workers:
      - memory: 256MiB
        duty: 50
      - memory: 512MiB
        duty: 25
        container: second
      - memory: 1GiB
        container: second
  - name: exits
    duration: 3.375s
    churn:
      rate: 2/s
      parallel: 3
      lifetime: 1.125s
      memory: 256MiB
      exits: [clean, sigterm, sigkill]
checks: [leak, pid-listed, pid-namespace, process-memory, device-memory, utilization, memory-release, driver-health, run-valid]
vantages: [inside, neighbour]
grace: 10s
