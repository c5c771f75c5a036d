# Do Ray's workers keep GPU memory while the job does something else?
# From a directory that has docs/, or a link to it, with a python3 that has Ray:
#   gpusoak run docs/examples/ray.yaml                           passes, and says who idled
#   gpusoak run docs/examples/ray.yaml --idle-budget 0.01GiB-h   fails
#   MAX_CALLS=1 gpusoak run docs/examples/ray.yaml               has no idling
# Add --driver sim where there is no GPU. It has run with Ray 2.54 on the simulator and on an H200.
version: 1
name: ray

sample: 500ms
grace: 10s
# idle_budget: 0.01GiB-h

phases:
  - name: job
    duration: 5m # a limit: the phase ends when the job does
    job:
      command: [python3, docs/examples/ray_job.py]
      wait: true

checks: [idle-holder, run-valid]
