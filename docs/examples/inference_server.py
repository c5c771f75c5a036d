#!/usr/bin/env python3
"""A small PyTorch server for inference-server.yaml, with two leaks that can be switched on.

POST /infer runs a batch of a random size through a model, and POST /reload loads the model anew.
"""
import argparse
import gc
import http.server
import random

import torch

WIDTH, TOKENS = 512, 128

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--port", type=int, default=8000)
parser.add_argument("--largest-batch", type=int, default=32)
parser.add_argument("--leak", choices=["outputs", "models"], help="keep every output, or every old model")
options = parser.parse_args()


def load_model():
    layer = torch.nn.TransformerEncoderLayer(WIDTH, nhead=8, batch_first=True, device="cuda")
    return torch.nn.TransformerEncoder(layer, num_layers=2).eval()


model = load_model()
kept = []


def infer():
    batch = torch.randn(random.randint(1, options.largest_batch), TOKENS, WIDTH, device="cuda")
    with torch.inference_mode():
        output = model(batch)
    if options.leak == "outputs":
        kept.append(output)
    return output.mean().item()


def reload():
    global model
    if options.leak == "models":
        kept.append(model)
    model = load_model()
    gc.collect()
    return "reloaded"


class Handler(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        work = {"/infer": infer, "/reload": reload}.get(self.path)
        if work is None:
            self.send_error(404)
            return
        answer = str(work())
        self.send_response(200)
        self.end_headers()
        self.wfile.write(answer.encode())

    def log_message(self, *_):
        pass


http.server.HTTPServer(("127.0.0.1", options.port), Handler).serve_forever()
