version: 1
name: idle-holders
description: "Run a job, then name every process that still holds GPU memory while idle."
sample: 500ms
repeat: 1
phases:
  - name: job
    job:
      wait: true
checks: [idle-holder, run-valid]
grace: 10s
