# Does dcgm-exporter tell the truth, and what grows as it collects? At ten collections a second,
# these three minutes stand for 16 hours at its default of 30 s. Run it as root, as its pods do,
# or it cannot open its log. For NVIDIA's image, which you must pull first, put image: in place of command:.
version: 1
name: dcgm-exporter

agents:
  - name: dcgm-exporter
    command: [dcgm-exporter]
    env: {DCGM_EXPORTER_LISTEN: "127.0.0.1:9400", DCGM_EXPORTER_INTERVAL: "100"}
    scrape: http://127.0.0.1:9400/metrics
    accuracy: {preset: dcgm-exporter}

sample: 500ms
repeat: 5
rest: 3s

phases:
  - {name: warm-up, duration: 25s, warmup: true, workers: &workers [{memory: 1GiB, duty: 60}], scrapes: 10/s}
  - {name: idle, duration: 7s}
  - {name: load, duration: 10s, workers: *workers}
  - {name: scrape, duration: 6s, scrapes: 10/s}

checks: [leak, agent-alive, agent-accuracy, driver-health]
