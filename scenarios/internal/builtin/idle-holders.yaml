# The job comes from the command line; with none, the node is inspected as it is:
#   gpusoak run idle-holders -- python train.py
version: 1
name: idle-holders
description: Run a job, then name every process that still holds GPU memory while idle.

sample: 500ms
grace: 10s # how long a holder may idle

phases:
  # No duration: the phase ends when the job exits or goes quiet.
  - name: job
    job: {wait: true}

checks: [idle-holder, run-valid]
