# Name the agent on the command line, or add `agents` to a copy of this file:
#   gpusoak run agent-leak --scrape http://127.0.0.1:8000/metrics -- nvitop-exporter
version: 1
name: agent-leak
description: Does an agent leak, and is it time, GPU load, processes or scrapes that drive it?

sample: 1s
repeat: 5 # a leak grows in every repeat; a first-use step shows only in the first
rest: 4s  # growth is measured from rest to rest, when memory held under load is back

phases:
  # Everything at once, so that caches fill before anything is judged.
  - name: warm-up
    duration: 30s
    warmup: true
    workers: [{memory: 256MiB, duty: 60}, {memory: 512MiB, duty: 0}]
    churn: {rate: max, parallel: 10, lifetime: 1500ms, memory: 4MiB, duty: 5, exits: [clean, sigterm, sigkill]}
    scrapes: 20/s

  # Then one possible trigger at a time.
  - name: idle
    duration: 10s

  - name: load
    duration: 10s
    workers: [{memory: 256MiB, duty: 60}, {memory: 512MiB, duty: 0}]

  # The longest, because a real GPU starts only about four processes a second.
  # Each lives long enough for an agent that polls once a second to see it.
  - name: churn
    duration: 50s
    churn: {rate: max, parallel: 10, lifetime: 1500ms, memory: 4MiB, duty: 5, exits: [clean, sigterm, sigkill]}

  - name: scrape
    duration: 10s
    scrapes: 20/s

# The checks of NVML's figures are left to driver-check: they need a GPU to
# themselves, and this scenario does not.
checks: [leak, agent-alive, driver-health, run-valid]
