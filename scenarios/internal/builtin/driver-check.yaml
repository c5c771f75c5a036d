# Run it before and after a driver upgrade, then compare the two runs:
#   gpusoak run driver-check --out before
version: 1
name: driver-check
description: Hold NVML's figures against workers of known size and duty, from the host and from containers.

sample: 250ms
rest: 3s # GPU memory must be back at its baseline here
vantages: [inside, neighbour]

phases:
  # A process's utilization is accurate only while it alone is busy, so the
  # workers take turns. Their sizes differ, which shows summed or swapped memory.
  - name: turn-1
    duration: 15s
    workers:
      - {memory: 256MiB, duty: 30}
      - {memory: 512MiB, duty: 0}
      - {memory: 1GiB, duty: 0}

  - name: turn-2
    duration: 15s
    workers:
      - {memory: 256MiB, duty: 0}
      - {memory: 512MiB, duty: 55}
      - {memory: 1GiB, duty: 0}

  - name: turn-3
    duration: 15s
    workers:
      - {memory: 256MiB, duty: 0}
      - {memory: 512MiB, duty: 0}
      - {memory: 1GiB, duty: 80}

  # On a shared GPU two things still hold: the figures add up to the device's,
  # and an idle process gets 0.
  - name: share
    duration: 15s
    workers:
      - {memory: 256MiB, duty: 0}
      - {memory: 512MiB, duty: 50}
      - {memory: 1GiB, duty: 25}

  # The same across two containers, each with its own PID namespace.
  - name: across-turn
    duration: 15s
    workers:
      - {memory: 256MiB, duty: 0}
      - {memory: 512MiB, duty: 55, container: second}
      - {memory: 1GiB, duty: 0, container: second}

  - name: across-share
    duration: 15s
    workers:
      - {memory: 256MiB, duty: 50}
      - {memory: 512MiB, duty: 25, container: second}
      - {memory: 1GiB, duty: 0, container: second}

  # However a process ends, it must leave the list and its memory must be freed.
  - name: exits
    duration: 9s
    churn: {rate: 2/s, parallel: 3, lifetime: 1500ms, memory: 256MiB, exits: [clean, sigterm, sigkill]}

checks:
  - leak # of NVML itself, in the observers
  - pid-listed
  - pid-namespace
  - process-memory
  - device-memory
  - utilization
  - memory-release
  - driver-health
  - nvml-calls # after the phases, for at most 30 s
  - run-valid
