# Does HAMi-core log each process's own memory, and do its limits hold? It takes about 80 s.
# With more than two GPUs, choose some with --gpu or lengthen it with --duration: workers start one at a time.
version: 1
name: hami-core

inject:
  # On a node the file is libvgpu.so.VERSION, which this finds.
  preload: /usr/local/vgpu/libvgpu.so
  env:
    CUDA_DEVICE_SM_LIMIT: 10
    CUDA_DEVICE_MEMORY_LIMIT: 8g
    LIBCUDA_LOG_LEVEL: 3 # logs its figures, which are kept in logs/workers.log
  accuracy: {preset: hami-core}

vantages: [inside]
rest: 2s

phases:
  # Idle, since the cap would hold busy workers under their duty.
  - name: sizes
    duration: 15s
    workers: [{memory: 256MiB}, {memory: 512MiB}, {memory: 1GiB}]
  - {name: compute, duration: 48s, utilization_cap: 10}
  - {name: memory, duration: 8s, memory_limit: 8GiB}

checks: [agent-accuracy, pid-listed, pid-namespace, process-memory, utilization, memory-limit]
