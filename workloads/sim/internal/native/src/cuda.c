// libcuda.so.1: the part of the CUDA driver API that a worker uses.
#include "link.h"

enum { INVALID_VALUE = 1, NO_DEVICE = 100, INVALID_CONTEXT = 201, INVALID_HANDLE = 400, UNKNOWN = 999 };

// As in the real driver, a thread has no context until it sets one.
static __thread void *current;

// Modules and functions carry no state: every kernel is a timed spin.
static char module, kernel;

static int ask(struct call *c) { return forward(c) == UNREACHABLE ? UNKNOWN : c->reply.status; }

static int tell(const char *op, uint64_t a, uint64_t b) { return ask(&(struct call){op, {a, b}}); }

static int fetch(const char *op, uint64_t a, uint64_t b, void *out, size_t size) {
  if (!out) return INVALID_VALUE;
  return ask(&(struct call){op, {a, b}, .out = out, .out_size = size});
}

int cuInit(unsigned flags) {
  if (flags) return INVALID_VALUE;
  const char *visible = getenv("CUDA_VISIBLE_DEVICES"), *order = getenv("CUDA_DEVICE_ORDER");
  struct call c = {"cuda.init", {visible != NULL, order && !strcmp(order, "PCI_BUS_ID")}, visible};
  return forward(&c) == UNREACHABLE ? NO_DEVICE : c.reply.status;
}

int cuDriverGetVersion(int *version) { return fetch("cuda-version", 0, 0, version, sizeof *version); }
int cuDeviceGetCount(int *count) { return fetch("cuda.count", 0, 0, count, sizeof *count); }
int cuDeviceGet(int *device, int ordinal) { return fetch("cuda.device", ordinal, 0, device, sizeof *device); }
int cuDeviceGetUuid(void *uuid, int device) { return fetch("cuda.uuid", device, 0, uuid, 16); }
int cuDeviceGetUuid_v2(void *uuid, int device) { return fetch("cuda.uuid", device, 0, uuid, 16); }

int cuDeviceGetName(char *name, int size, int device) {
  return size < 1 ? INVALID_VALUE : fetch("cuda.name", device, size, name, size);
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
  return fetch("cuda.attribute", device, attribute, value, sizeof *value);
}

int cuDevicePrimaryCtxRetain(void **context, int device) {
  if (!context) return INVALID_VALUE;
  int status = tell("cuda.retain", device, 0);
  if (!status) *context = &handles[device];
  return status;
}

int cuDevicePrimaryCtxRelease_v2(int device) { return tell("cuda.release", device, 0); }

// Whatever the flags ask for, waiting sleeps.
int cuDevicePrimaryCtxSetFlags_v2(int device, unsigned flags) {
  int same;
  return fetch("cuda.device", device, 0, &same, sizeof same);
}

int cuCtxSetCurrent(void *context) {
  if (context && handle_index(context) >= MAX_DEVICES) return INVALID_CONTEXT;
  current = context;
  return 0;
}

int cuMemAlloc_v2(uint64_t *address, size_t size) {
  return fetch("cuda.allocate", handle_index(current), size, address, sizeof *address);
}

int cuMemFree_v2(uint64_t address) { return tell("cuda.free", handle_index(current), address); }

int cuMemGetInfo_v2(size_t *available, size_t *total) {
  uint64_t both[2];
  int status = fetch("cuda.memory", handle_index(current), 0, both, sizeof both);
  if (!status && available) *available = both[0];
  if (!status && total) *total = both[1];
  return status;
}

int cuModuleLoadData(void **loaded, const void *image) {
  if (!loaded || !image) return INVALID_VALUE;
  *loaded = &module;
  return tell("cuda.pending", handle_index(current), 0);
}

int cuModuleGetFunction(void **function, void *loaded, const char *name) {
  if (!function || !name) return INVALID_VALUE;
  if (loaded != &module) return INVALID_HANDLE;
  *function = &kernel;
  return 0;
}

int cuLaunchKernel(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                   unsigned block_y, unsigned block_z, unsigned shared, void *stream, void **params, void **extra) {
  if (function != &kernel) return INVALID_HANDLE;
  if (!params || !params[0] || !grid_x || !grid_y || !grid_z || !block_x || !block_y || !block_z) return INVALID_VALUE;
  return tell("cuda.launch", handle_index(current), *(uint64_t *)params[0]);
}

// Counting from before the question would return early; counting from the
// answer returns late by one trip over the socket, as a real wake-up is late.
int cuCtxSynchronize(void) {
  struct call c = {"cuda.pending", {handle_index(current)}};
  int status = ask(&c);
  if (!status && c.reply.value) sleep_until(now_ns() + c.reply.value);
  return status;
}

int cuGetErrorName(int status, const char **name) {
  if (!name) return INVALID_VALUE;
  switch (status) {
  case 0: *name = "CUDA_SUCCESS"; return 0;
  case INVALID_VALUE: *name = "CUDA_ERROR_INVALID_VALUE"; return 0;
  case 2: *name = "CUDA_ERROR_OUT_OF_MEMORY"; return 0;
  case 3: *name = "CUDA_ERROR_NOT_INITIALIZED"; return 0;
  case NO_DEVICE: *name = "CUDA_ERROR_NO_DEVICE"; return 0;
  case 101: *name = "CUDA_ERROR_INVALID_DEVICE"; return 0;
  case INVALID_CONTEXT: *name = "CUDA_ERROR_INVALID_CONTEXT"; return 0;
  case INVALID_HANDLE: *name = "CUDA_ERROR_INVALID_HANDLE"; return 0;
  case UNKNOWN: *name = "CUDA_ERROR_UNKNOWN"; return 0;
  default: *name = NULL; return INVALID_VALUE;
  }
}
