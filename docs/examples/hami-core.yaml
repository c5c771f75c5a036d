# Does the library report each process's own memory, and does its limit hold?
version: 1
name: hami-core

inject:
  preload: /usr/local/vgpu/libvgpu.so
  env: {CUDA_DEVICE_SM_LIMIT: 10, CUDA_DEVICE_MEMORY_LIMIT: 8g}

vantages: [inside]
rest: 3s

phases:
  # Idle, since the limit would hold busy workers under their duty.
  - name: sizes
    duration: 15s
    workers: [{memory: 256MiB}, {memory: 512MiB}, {memory: 1GiB}]
  - {name: limited, duration: 90s, utilization_cap: 10}

checks: [pid-listed, pid-namespace, process-memory, utilization, run-valid]
