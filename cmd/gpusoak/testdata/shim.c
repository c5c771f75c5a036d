// A library to preload, as GPU-sharing layers are. With SHIM_SUM set it gives
// each process the running sum of the list's memory. With SHIM_CAP=PERCENT it
// pauses after each wait for the GPU, to hold a process to that share of the time.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

struct process {
  unsigned pid;
  unsigned long long bytes;
  unsigned gpu_instance, compute_instance;
};

static void *real(const char *library, const char *name) { return dlsym(dlopen(library, RTLD_LAZY), name); }

int nvmlDeviceGetComputeRunningProcesses_v3(void *device, unsigned *count, struct process *list) {
  int (*get)(void *, unsigned *, struct process *) = real("libnvidia-ml.so.1", __func__);
  int status = get(device, count, list);
  for (unsigned i = 1; status == 0 && getenv("SHIM_SUM") && i < *count; i++) list[i].bytes += list[i - 1].bytes;
  return status;
}

static long micros(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

int cuCtxSynchronize(void) {
  static long resumed;
  int (*synchronize)(void) = real("libcuda.so.1", __func__);
  int status = synchronize(), cap = getenv("SHIM_CAP") ? atoi(getenv("SHIM_CAP")) : 100;
  if (resumed) usleep((micros() - resumed) * (100 - cap) / cap);
  resumed = micros();
  return status;
}
