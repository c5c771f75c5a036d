# Does an exporter keep anything when it reloads its configuration? This is Debian's
# prometheus-blackbox-exporter, which reloads on SIGHUP and on POST /-/reload. It needs no GPU.
version: 1
name: reloading-exporter
description: Reloads by signal and by request, each against scrapes and an idle phase.

sample: 250ms
repeat: 5
rest: 1s

agents:
  - name: blackbox-exporter
    command:
      - prometheus-blackbox-exporter
      - --config.file=/etc/prometheus/blackbox.yml
      - --web.listen-address=127.0.0.1:9115
    scrape: http://127.0.0.1:9115/metrics

x-hup: &hup {name: hup, signal: HUP, rate: 20/s}
x-post: &post {name: reload, request: "http://127.0.0.1:9115/-/reload", method: POST, rate: 20/s}

phases:
  # Enough garbage for a Go heap to reach its size.
  - {name: warm-reloads, duration: 10s, warmup: true, scrapes: 20/s, action: {<<: *post, rate: 200/s}}
  - {name: warm-signals, duration: 3s, warmup: true, action: *hup}

  - {name: signals, duration: 4s, action: *hup}
  - {name: reloads, duration: 4s, action: *post}
  - {name: scrapes, duration: 2s, scrapes: 20/s}
  - {name: idle, duration: 1s}
