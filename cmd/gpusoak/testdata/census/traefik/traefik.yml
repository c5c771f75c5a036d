global:
  checkNewVersion: false
  sendAnonymousUsage: false
entryPoints:
  web:
    address: "127.0.0.1:{port2}"
  metrics:
    address: "127.0.0.1:{port}"
metrics:
  prometheus:
    entryPoint: metrics
