version: 1
name: agent-leak
sample: 550ms
repeat: 5
rest: 2.217s
agents:
  - name: "nvitop-exporter 1.3.1"
    command: [python3, "-m", nvitop_exporter, --bind-address, "127.0.0.1", --port, "8031"]
    env:
      PYTHONPATH: "/tmp/w/1.3.1:/tmp/w/lib"
    scrape: "http://127.0.0.1:8031/metrics"
    limit: 512MiB
  - name: "nvitop-exporter 1.3.2"
    command: [python3, "-m", nvitop_exporter, --bind-address, "127.0.0.1", --port, "8032"]
    env:
      PYTHONPATH: "/tmp/w/1.3.2:/tmp/w/lib"
    scrape: "http://127.0.0.1:8032/metrics"
    limit: 512MiB
  - name: "nvitop 1.3.2"
    command: [python3, "-m", nvitop, --monitor, full]
    env:
      PYTHONPATH: "/tmp/w/1.3.2:/tmp/w/lib"
    tty: true
phases:
  - name: warm-up
    duration: 16.633s
    warmup: true
    workers:
      - memory: 256MiB
        duty: 60
      - memory: 512MiB
    churn:
      rate: max
      parallel: 10
      lifetime: 1.5s
      memory: 4MiB
      duty: 5
      exits: [clean, sigterm, sigkill]
    scrapes: 20/s
  - name: idle
    duration: 5.544s
  - name: load
    duration: 5.544s
    workers:
      - memory: 256MiB
        duty: 60
      - memory: 512MiB
  - name: churn
    duration: 27.73s
    churn:
      rate: max
      parallel: 10
      lifetime: 1.5s
      memory: 4MiB
      duty: 5
      exits: [clean, sigterm, sigkill]
  - name: scrape
    duration: 5.544s
    scrapes: 20/s
checks: [leak, agent-alive, driver-health, run-valid]
grace: 10s
