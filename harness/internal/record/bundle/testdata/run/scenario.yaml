version: 1
name: churn-storm
description: "Start and end GPU processes as fast as the driver allows."
sample: 125ms
repeat: 4
rest: 500ms
agents:
  - name: "on gpu7"
    command: [sh, "-c", "echo \"worker on gpu7.corp.example has $2 and runs\"; gpusoak sim-agent; true", /home/worker/agent, --password, "open sesame", "http://gpu7:9/?token=t0k3nt0k3n"]
phases:
  - name: warm-up
    duration: 500ms
    warmup: true
    churn:
      rate: max
      parallel: 16
      lifetime: 0s
      memory: 4MiB
      exits: [clean, sigterm, sigkill]
  - name: storm
    duration: 750ms
    churn:
      rate: max
      parallel: 16
      lifetime: 0s
      memory: 4MiB
      exits: [clean, sigterm, sigkill]
grace: 10s
