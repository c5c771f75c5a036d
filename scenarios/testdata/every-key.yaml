version: 1
name: every-key
description: Uses each key of the format at least once.
sample: 250 ms
repeat: 4
rest: 5s
budget: [5 MiB per day, 1KiB/process]
vantages: [inside, neighbour]
grace: 0s
ignore: ['^/usr/lib/xorg/Xorg']
checks: [leak, agent-accuracy, utilization]
inject:
  preload: /opt/limiter/libvgpu.so
  env: {CUDA_DEVICE_SM_LIMIT: 10}
  accuracy: {preset: hami-core}
accept:
  - {check: leak, subject: dcgm, metric: fds, reason: Fixed in the next release.}
agents:
  - name: dcgm
    image: nvcr.io/nvidia/k8s/dcgm-exporter:4.2.3-4.1.3-ubuntu22.04
    command: [--collect-interval, 1000]
    env: {DCGM_EXPORTER_LISTEN: "127.0.0.1:9400"}
    user: "1000:1000"
    tty: true
    mounts: ["/etc/counters.csv:/etc/dcgm-exporter/default-counters.csv:ro"]
    cap_add: [SYS_ADMIN]
    network: host
    pid_namespace: workers
    version: 4.10
    scrape: http://127.0.0.1:9400/metrics
    pprof: http://127.0.0.1:9400/debug/pprof
    budget: 0.5MiB/h, 100B/scrape
    limit: 512Mi
    accuracy:
      preset: nvitop-exporter
      memory: {metric: used_bytes, pid_label: process_id, unit: B}
  - pid: 4242
    accuracy:
      memory: {pattern: 'pid=(?P<pid>\d+) used=(?P<value>\d+)', file: /var/log/limiter.log, unit: MiB}
      utilization: {pattern: '(?P<pid>\d+) +(?P<value>\d+)', command: [nvidia-smi, pmon, -c, 1], unit: percent}
  - container: monitoring
    match: nv-hostengine
    scrape: https://127.0.0.1:9401/metrics
    scrape_timeout: 30s
    authorization: {type: Bearer, credentials_file: /run/token}
    tls_config: {ca_file: ca.pem, cert_file: me.pem, key_file: me.key, server_name: dcgm, insecure_skip_verify: true}
    accuracy:
      preset: dcgm-exporter
      interval: 5s
      memory: {metric: used_bytes, gpu_label: index, unit: B}
  - {pod: "app in (dcgm-exporter)", namespace: gpu-operator}
phases:
  - {name: warm-up, duration: 1m30s, warmup: true, scrapes: 30/min}
  - {name: capped, duration: 30s, once: true, utilization_cap: 10%, cap_tolerance: 12}
  - name: load
    duration: 1m
    workers:
      - {memory: 1.5g, duty: 30%, container: second}
    churn: {rate: 2/s, parallel: 3, lifetime: 0s, memory: 500MB, duty: 5, exits: [sigkill], containers: each}
  - name: train
    job: {command: [python, train.py], wait: true}
  - {name: limited, duration: 5s, once: true, memory_limit: 2GiB}
