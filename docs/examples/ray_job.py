"""A Ray job in three stages: GPU tasks, CPU work, and GPU tasks again. ray.yaml runs it.

Ray reuses the workers, and each keeps its GPU memory through the CPU stage: 7 GiB in all.
With MAX_CALLS=1 in the environment, each exits after its task.
It needs only Ray and NVIDIA's driver, or gpusoak's simulator.
"""

import ctypes
import functools
import hashlib
import os
import pathlib
import site
import tempfile
import time

# Ray reads these when it is imported. The second keeps it on 127.0.0.1, on Linux too.
os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"

import ray

WORKERS = 4
BYTES_PER_WORKER = 1274 << 20  # 1.75 GiB with an H100's context
GPU_SECONDS = 5
CPU_SECONDS = 40
KERNEL_NANOSECONDS = 20_000_000
# Zero reuses a worker for ever. That is Ray's default unless the decorator itself has num_gpus.
MAX_CALLS = int(os.environ.get("MAX_CALLS", "0"))

# A kernel that keeps the GPU busy for so many nanoseconds.
SPIN = b"""
.version 6.0
.target sm_50
.address_size 64
.visible .entry spin(.param .u64 nanoseconds)
{
    .reg .u64 %wanted, %began, %passed;
    .reg .pred %more;
    ld.param.u64 %wanted, [nanoseconds];
    mov.u64 %began, %globaltimer;
AGAIN:
    mov.u64 %passed, %globaltimer;
    sub.u64 %passed, %passed, %began;
    setp.lt.u64 %more, %passed, %wanted;
    @%more bra AGAIN;
    ret;
}
"""


def call(library, name, *arguments):
    status = getattr(library, name)(*arguments)
    if status != 0:
        raise RuntimeError(f"{name} failed with CUDA error {status}")


@ray.remote(num_gpus=1 / WORKERS, max_calls=MAX_CALLS)
def train():
    """Uses the GPU. Like a framework, it keeps its cache of GPU memory and its context."""
    cuda = functools.partial(call, ctypes.CDLL("libcuda.so.1"))
    device = ctypes.c_int()
    context = ctypes.c_void_p()
    cuda("cuInit", 0)
    cuda("cuDeviceGet", ctypes.byref(device), 0)
    cuda("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
    cuda("cuCtxSetCurrent", context)
    # The environment outlives a task, so it tells whether this worker has its cache already.
    if "HAS_GPU_CACHE" not in os.environ:
        cuda("cuMemAlloc_v2", ctypes.byref(ctypes.c_uint64()), ctypes.c_size_t(BYTES_PER_WORKER))
        os.environ["HAS_GPU_CACHE"] = "1"

    module = ctypes.c_void_p()
    kernel = ctypes.c_void_p()
    cuda("cuModuleLoadData", ctypes.byref(module), SPIN)
    cuda("cuModuleGetFunction", ctypes.byref(kernel), module, b"spin")
    nanoseconds = ctypes.c_uint64(KERNEL_NANOSECONDS)
    parameters = (ctypes.c_void_p * 1)(ctypes.addressof(nanoseconds))
    end = time.monotonic() + GPU_SECONDS
    while time.monotonic() < end:
        cuda("cuLaunchKernel", kernel, 1, 1, 1, 1, 1, 1, 0, None, parameters, None)
        cuda("cuCtxSynchronize")


def gpu_stage():
    ray.get([train.remote() for _ in range(WORKERS)])


def cpu_stage():
    block = bytes(1 << 20)
    end = time.monotonic() + CPU_SECONDS
    while time.monotonic() < end:
        hashlib.sha256(block).digest()


def main():
    with tempfile.TemporaryDirectory() as home:
        # Without this file Ray asks the clouds' metadata addresses where it runs, even with usage statistics off.
        pathlib.Path(home, "ray_bootstrap_config.yaml").write_text("{}\n")
        os.environ["PYTHONUSERBASE"] = site.getuserbase()  # so that the workers still find the user's packages
        os.environ["HOME"] = home
        ray.init(address="local", num_cpus=WORKERS, num_gpus=1, include_dashboard=False, object_store_memory=100 << 20)
        gpu_stage()
        cpu_stage()
        gpu_stage()
        ray.shutdown()


if __name__ == "__main__":
    main()
