"""exporter.c in Python. "native" leaks through ctypes, and "library" inside the standard library."""
import collections
import ctypes
import json
import os
import random
import sys
import threading
import time

mode = sys.argv[1]
kept = [] if mode in ("leak", "fork") else collections.deque(maxlen=int(sys.argv[3]) if mode == "ring" else 1)
libc = ctypes.CDLL("libc.so.6")


class Collector:
    def __init__(self):
        self.device = ctypes.c_void_p()
        try:
            self.nvml = ctypes.CDLL("libnvidia-ml.so.1")
            self.nvml.nvmlInit_v2()
            self.nvml.nvmlDeviceGetHandleByIndex_v2(0, ctypes.byref(self.device))
        except OSError:
            self.nvml = None

    def poll(self):
        if self.nvml:
            self.nvml.nvmlDeviceGetUtilizationRates(self.device, (ctypes.c_uint * 2)())
        garbage = [bytes(random.randrange(30000)) for _ in range(random.randrange(200))]
        garbage.append(garbage)
        kept.append(os.urandom(125))  # the sample
        if mode == "native":
            libc.malloc(166)
        elif mode == "library":
            documents.append(json.loads('{"gpu": [1.5, 2.5, "%s"]}' % random.random()))  # the document


documents = []
if mode == "fork" and os.fork() > 0:
    os.wait()
collector = Collector()
never = threading.Event()
due = time.monotonic()
while True:
    collector.poll()
    due = max(due + int(sys.argv[2]) / 1000, time.monotonic())
    never.wait(due - time.monotonic())
