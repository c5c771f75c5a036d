# The programs of BenchmarkCensus; census_program_test.go says what each key means.
#
# Each runs in a new directory, which is also its HOME, with a copy of the folder of its name beside this file.
# Here and in those files, {dir} is that directory, and {port}, {port2} and {port3} are free ports.
# A program keeps its defaults, but for its paths and whatever would reach beyond loopback.
# None may be taken out because of its verdict.

- name: prometheus
  language: Go
  time_of_day: true
  debian: prometheus
  version: [prometheus, --version]
  command: [prometheus, --config.file=prometheus.yml, --storage.tsdb.path=data, "--web.listen-address=127.0.0.1:{port}"]
  scrape: true

- name: node-exporter
  language: Go
  debian: prometheus-node-exporter
  version: [prometheus-node-exporter, --version]
  command:
    - prometheus-node-exporter
    - --web.listen-address=127.0.0.1:{port}
    - --collector.textfile.directory={dir}
    - --no-collector.systemd # Debian turns it on, and it calls the system's D-Bus
  scrape: true

- name: process-exporter
  language: Go
  debian: prometheus-process-exporter
  version: [prometheus-process-exporter, -version]
  command: [prometheus-process-exporter, -procnames, "nginx,postgres", -web.listen-address, "127.0.0.1:{port}"]
  scrape: true

- name: alertmanager
  language: Go
  debian: prometheus-alertmanager
  version: [prometheus-alertmanager, --version]
  command:
    - prometheus-alertmanager
    - --config.file=alertmanager.yml
    - --storage.path=data
    - --web.listen-address=127.0.0.1:{port}
    - --cluster.listen-address= # no gossip
  scrape: true

- name: etcd
  language: Go
  debian: etcd-server
  version: [etcd, --version]
  command:
    - etcd
    - --data-dir=data
    - --listen-client-urls=http://127.0.0.1:{port}
    - --advertise-client-urls=http://127.0.0.1:{port}
    - --listen-peer-urls=http://127.0.0.1:{port2}
    - --initial-advertise-peer-urls=http://127.0.0.1:{port2}
    - --initial-cluster=default=http://127.0.0.1:{port2}
  scrape: true

- name: traefik
  language: Go
  conda: traefik
  version: [traefik, version]
  command: [traefik, --configfile=traefik.yml]
  scrape: true

- name: redis
  language: C
  debian: redis-server
  version: [redis-server, --version]
  command: [redis-server, --bind, 127.0.0.1, --port, "{port}"]
  listens: true

- name: memcached
  language: C
  debian: memcached
  version: [memcached, --version]
  command: [memcached, --listen=127.0.0.1, "--port={port}"]
  listens: true
  unprivileged: true

- name: nginx
  language: C
  debian: nginx
  version: [/usr/sbin/nginx, -v]
  command: [/usr/sbin/nginx, -p, "{dir}", -c, nginx.conf, -e, stderr]
  listens: true

- name: postgresql
  language: C
  debian: postgresql
  version: [/usr/lib/postgresql/*/bin/postgres, --version]
  setup: [/usr/lib/postgresql/*/bin/initdb, --pgdata=data, --no-sync, --auth=reject]
  command: [/usr/lib/postgresql/*/bin/postgres, -D, data, -h, 127.0.0.1, -p, "{port}", -k, "{dir}"]
  listens: true
  unprivileged: true

- name: htop
  language: C
  time_of_day: true
  debian: htop
  version: [htop, --version]
  command: [htop]
  tty: true

- name: pidstat
  language: C
  debian: sysstat
  version: [pidstat, -V]
  command: [pidstat, -u, -r, "2"]

- name: collectd
  language: C
  time_of_day: true
  debian: collectd-core
  version: [/usr/sbin/collectd, -h]
  command: [/usr/sbin/collectd, -f, -C, "{dir}/collectd.conf"]

- name: gunicorn
  language: Python
  debian: gunicorn
  version: [gunicorn, --version]
  command: [gunicorn, --workers=3, "--bind=127.0.0.1:{port}", "wsgiref.simple_server:demo_app"]
  listens: true

- name: supervisord
  language: Python
  debian: supervisor procps
  version: [supervisord, --version]
  command: [supervisord, --configuration, supervisord.conf]

- name: bpytop
  language: Python
  time_of_day: true
  debian: bpytop
  version: [/usr/bin/python3, /usr/bin/bpytop, --version]
  setup: [mkdir, .config/bpytop/themes]
  command: [/usr/bin/python3, /usr/bin/bpytop] # by itself it takes the first python3 on the PATH
  tty: true

- name: jupyter-server
  language: Python
  conda: jupyter_server
  version: [jupyter-server, --version]
  command:
    - jupyter-server
    - --ip=127.0.0.1
    - --port={port}
    - --allow-root
    - --ServerApp.port_retries=0
    - --ServerApp.authenticate_prometheus=False
  scrape: true

- name: zookeeper
  language: Java
  debian: zookeeper
  version: [java, -cp, /usr/share/java/zookeeper.jar, org.apache.zookeeper.version.VersionInfoMain]
  # Its start script would open a JMX port on every address.
  command:
    - java
    - -cp
    - /usr/share/java/zookeeper.jar:/usr/share/java/slf4j-simple.jar
    - org.apache.zookeeper.server.ZooKeeperServerMain
    - zoo.cfg
  listens: true

- name: tomcat
  language: Java
  debian: tomcat10
  version: [java, -cp, /usr/share/tomcat10/lib/catalina.jar, org.apache.catalina.util.ServerInfo]
  setup: [mkdir, logs, temp, webapps]
  env: ["CATALINA_BASE={dir}"]
  command: [/usr/share/tomcat10/bin/catalina.sh, run]
  listens: true

- name: configurable-http-proxy
  language: Node
  conda: configurable-http-proxy
  version: [configurable-http-proxy, --version]
  command:
    - configurable-http-proxy
    - --metrics-ip=127.0.0.1
    - --metrics-port={port}
    - --ip=127.0.0.1
    - --port={port2}
    - --api-ip=127.0.0.1
    - --api-port={port3}
  scrape: true
