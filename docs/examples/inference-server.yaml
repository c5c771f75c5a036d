# Does an inference server keep host or GPU memory for each request, or for each reload of its model?
# Put in your own URLs and body, and give the server on the command line:
#   gpusoak run docs/examples/inference-server.yaml -- python3 docs/examples/inference_server.py
# Add --leak outputs or --leak models to that server to see each failure.
version: 1
name: inference-server
description: Requests and model reloads, one at a time, against an idle phase.

sample: 250ms
repeat: 5
rest: 2s

x-request: &request
  name: request
  request: http://127.0.0.1:8000/infer
  headers: {Content-Type: application/json}
  body: '{"prompt": "hello"}'
  rate: 20/s
  parallel: 4
x-reload: &reload
  name: reload
  request: http://127.0.0.1:8000/reload
  method: POST
  rate: 1/s

phases:
  # A caching allocator grows until it has seen the largest batch, so the warm-up goes flat out.
  # Its clock starts when the server first answers.
  - {name: warm-reloads, duration: 3s, warmup: true, action: *reload}
  - {name: warm-requests, duration: 25s, warmup: true, action: {<<: *request, rate: max}}

  - {name: requests, duration: 14s, action: *request}
  - {name: reloads, duration: 8s, action: *reload}
  - {name: idle, duration: 4s}
