// A library to preload over the simulated driver, which gives the answer that NODE_FAULT names.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum { NO_PERMISSION = 4, GPU_IS_LOST = 15, UNKNOWN = 999 };
enum { COMPUTE_MODE = 20, EXCLUSIVE_PROCESS = 3, JIT_COMPILER_NOT_FOUND = 221 };

#define REAL(library, name) ((__typeof__(&name))dlsym(dlopen(library, RTLD_LAZY), #name))
#define NVML(name) REAL("libnvidia-ml.so.1", name)
#define CUDA(name) REAL("libcuda.so.1", name)

static int is(const char *fault) {
  const char *wanted = getenv("NODE_FAULT");
  return wanted && !strcmp(wanted, fault);
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **device) {
  if (is("all-lost") || (is("second-lost") && index == 1)) {
    return GPU_IS_LOST;
  }
  if (is("second-forbidden") && index == 1) {
    return NO_PERMISSION;
  }
  return NVML(nvmlDeviceGetHandleByIndex_v2)(index, device);
}

int nvmlEventSetWait_v2(void *set, void *data, unsigned timeout) {
  return is("deaf") ? UNKNOWN : NVML(nvmlEventSetWait_v2)(set, data, timeout);
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
  if (is("exclusive") && attribute == COMPUTE_MODE) {
    *value = EXCLUSIVE_PROCESS;
    return 0;
  }
  return CUDA(cuDeviceGetAttribute)(value, attribute, device);
}

int cuModuleLoadData(void **module, const void *image) {
  return is("no-jit") ? JIT_COMPILER_NOT_FOUND : CUDA(cuModuleLoadData)(module, image);
}
