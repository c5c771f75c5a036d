# Stresses the driver, and any agent that the command line names:
#   gpusoak run churn-storm --match dcgm-exporter
version: 1
name: churn-storm
description: Start and end GPU processes as fast as the driver allows.

sample: 1s
repeat: 5
rest: 3s

phases:
  - name: warm-up
    duration: 12s
    warmup: true
    churn: &storm
      rate: max
      parallel: 16
      lifetime: 0s # each process ends as soon as it holds its memory
      memory: 4MiB
      duty: 0
      exits: [clean, sigterm, sigkill]

  - name: storm
    duration: 54s
    churn: *storm
