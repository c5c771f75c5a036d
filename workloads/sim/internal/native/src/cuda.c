// libcuda.so.1: the part of the CUDA driver API that a worker uses, and a sharing layer preloaded into it.
#include "connection.h"

// Values of CUresult.
enum {
  INVALID_VALUE = 1,
  OUT_OF_MEMORY = 2,
  NOT_INITIALIZED = 3,
  NO_DEVICE = 100,
  INVALID_DEVICE = 101,
  INVALID_CONTEXT = 201,
  INVALID_HANDLE = 400,
  NOT_FOUND = 500,
  UNKNOWN = 999,
};

// As in the real driver, a thread has no context until it sets one.
static __thread void *current_context;

// Modules and functions carry no state: every kernel is a timed spin.
static char module, kernel;

static int call_model(struct call *c) { return forward(c) == UNREACHABLE ? UNKNOWN : c->reply.status; }

static int call_without_output(const char *op, uint64_t a, uint64_t b) {
  return call_model(&(struct call){op, {a, b}});
}

// Makes a call whose data goes to out.
static int call_into(const char *op, uint64_t a, uint64_t b, void *out, size_t size) {
  if (!out) {
    return INVALID_VALUE;
  }
  return call_model(&(struct call){op, {a, b}, .out = out, .out_size = size});
}

int cuInit(unsigned flags) {
  if (flags) {
    return INVALID_VALUE;
  }
  const char *visible = getenv("CUDA_VISIBLE_DEVICES");
  const char *order = getenv("CUDA_DEVICE_ORDER");
  int by_bus = order && !strcmp(order, "PCI_BUS_ID");
  struct call c = {"cuda.init", {visible != NULL, by_bus}, visible};
  return forward(&c) == UNREACHABLE ? NO_DEVICE : c.reply.status;
}

int cuDriverGetVersion(int *version) { return call_into("cuda.version", 0, 0, version, sizeof *version); }
int cuDeviceGetCount(int *count) { return call_into("cuda.count", 0, 0, count, sizeof *count); }
int cuDeviceGet(int *device, int ordinal) { return call_into("cuda.device", ordinal, 0, device, sizeof *device); }
int cuDeviceGetUuid(void *uuid, int device) { return call_into("cuda.uuid", device, 0, uuid, 16); }
int cuDeviceGetUuid_v2(void *uuid, int device) { return call_into("cuda.uuid", device, 0, uuid, 16); }

int cuDeviceGetName(char *name, int size, int device) {
  return size < 1 ? INVALID_VALUE : call_into("cuda.name", device, size, name, size);
}

int cuDeviceTotalMem_v2(size_t *bytes, int device) { return call_into("cuda.total", device, 0, bytes, sizeof *bytes); }

int cuDeviceGetPCIBusId(char *id, int size, int device) {
  return size < 1 ? INVALID_VALUE : call_into("cuda.bus-id", device, size, id, size);
}

int cuDeviceGetAttribute(int *value, int attribute, int device) {
  return call_into("cuda.attribute", device, attribute, value, sizeof *value);
}

int cuDevicePrimaryCtxRetain(void **context, int device) {
  if (!context) {
    return INVALID_VALUE;
  }
  int status = call_without_output("cuda.retain", device, 0);
  if (!status) {
    *context = &handles[device];
  }
  return status;
}

int cuDevicePrimaryCtxRelease_v2(int device) { return call_without_output("cuda.release", device, 0); }

int cuDevicePrimaryCtxGetState(int device, unsigned *flags, int *active) {
  if (!flags) {
    return INVALID_VALUE;
  }
  *flags = 0;
  return call_into("cuda.active", device, 0, active, sizeof *active);
}

// The flags are ignored, and waiting always sleeps. This only checks that the device exists.
int cuDevicePrimaryCtxSetFlags_v2(int device, unsigned flags) {
  int unused;
  return call_into("cuda.device", device, 0, &unused, sizeof unused);
}

int cuCtxSetCurrent(void *context) {
  if (context && handle_index(context) >= MAX_DEVICES) {
    return INVALID_CONTEXT;
  }
  current_context = context;
  return 0;
}

int cuCtxGetCurrent(void **context) {
  if (!context) {
    return INVALID_VALUE;
  }
  *context = current_context;
  return 0;
}

// A sharing layer asks this before each launch, so it makes no trip to the model.
int cuCtxGetDevice(int *device) {
  if (!device) {
    return INVALID_VALUE;
  }
  if (!current_context) {
    return INVALID_CONTEXT;
  }
  *device = handle_index(current_context);
  return 0;
}

int cuMemAlloc_v2(uint64_t *address, size_t size) {
  return call_into("cuda.allocate", handle_index(current_context), size, address, sizeof *address);
}

int cuMemFree_v2(uint64_t address) { return call_without_output("cuda.free", handle_index(current_context), address); }

int cuMemGetInfo_v2(size_t *available, size_t *total) {
  uint64_t free_and_total[2];
  int status = call_into("cuda.memory", handle_index(current_context), 0, free_and_total, sizeof free_and_total);
  if (!status && available) {
    *available = free_and_total[0];
  }
  if (!status && total) {
    *total = free_and_total[1];
  }
  return status;
}

int cuModuleLoadData(void **loaded, const void *image) {
  if (!loaded || !image) {
    return INVALID_VALUE;
  }
  *loaded = &module;
  // This only checks that the thread has a context.
  return call_without_output("cuda.pending", handle_index(current_context), 0);
}

int cuModuleGetFunction(void **function, void *loaded, const char *name) {
  if (!function || !name) {
    return INVALID_VALUE;
  }
  if (loaded != &module) {
    return INVALID_HANDLE;
  }
  *function = &kernel;
  return 0;
}

int cuLaunchKernel(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                   unsigned block_y, unsigned block_z, unsigned shared, void *stream, void **params, void **extra) {
  if (function != &kernel) {
    return INVALID_HANDLE;
  }
  uint64_t blocks = (uint64_t)grid_x * grid_y * grid_z;
  uint64_t threads = (uint64_t)block_x * block_y * block_z;
  if (!params || !params[0] || !blocks || !threads) {
    return INVALID_VALUE;
  }
  // The first parameter of every kernel is how long each thread spins, in nanoseconds.
  uint64_t spin = *(uint64_t *)params[0];
  return call_model(&(struct call){"cuda.launch", {handle_index(current_context), spin, blocks, threads}});
}

// The sleep is counted from the model's answer, so that it never ends before the kernels do.
// It ends late by one trip over the socket, much as a real wake-up is late.
int cuCtxSynchronize(void) {
  struct call c = {"cuda.pending", {handle_index(current_context)}};
  int status = call_model(&c);
  if (!status && c.reply.value) {
    sleep_until(now_ns() + c.reply.value);
  }
  return status;
}

// There is one stream.
int cuStreamSynchronize(void *stream) { return cuCtxSynchronize(); }

static const struct error {
  int status;
  const char *name;
  const char *text;
} errors[] = {
    {0, "CUDA_SUCCESS", "no error"},
    {INVALID_VALUE, "CUDA_ERROR_INVALID_VALUE", "invalid argument"},
    {OUT_OF_MEMORY, "CUDA_ERROR_OUT_OF_MEMORY", "out of memory"},
    {NOT_INITIALIZED, "CUDA_ERROR_NOT_INITIALIZED", "initialization error"},
    {NO_DEVICE, "CUDA_ERROR_NO_DEVICE", "no CUDA-capable device is detected"},
    {INVALID_DEVICE, "CUDA_ERROR_INVALID_DEVICE", "invalid device ordinal"},
    {INVALID_CONTEXT, "CUDA_ERROR_INVALID_CONTEXT", "invalid device context"},
    {INVALID_HANDLE, "CUDA_ERROR_INVALID_HANDLE", "invalid resource handle"},
    {NOT_FOUND, "CUDA_ERROR_NOT_FOUND", "named symbol not found"},
    {UNKNOWN, "CUDA_ERROR_UNKNOWN", "unknown error"},
};

// Returns an entry without name and text for an unknown status.
static struct error find_error(int status) {
  for (size_t i = 0; i < sizeof errors / sizeof *errors; i++) {
    if (errors[i].status == status) {
      return errors[i];
    }
  }
  return (struct error){status};
}

int cuGetErrorName(int status, const char **name) {
  if (!name) {
    return INVALID_VALUE;
  }
  *name = find_error(status).name;
  return *name ? 0 : INVALID_VALUE;
}

int cuGetErrorString(int status, const char **text) {
  if (!text) {
    return INVALID_VALUE;
  }
  *text = find_error(status).text;
  return *text ? 0 : INVALID_VALUE;
}

int cuGetProcAddress(const char *name, void **function, int version, uint64_t flags);
int cuGetProcAddress_v2(const char *name, void **function, int version, uint64_t flags, int *outcome);

// What cuGetProcAddress finds: by a name without its suffix, the newest version. These are this
// library's own functions even under a preloaded one, since it is linked with -Bsymbolic-functions.
#define ENTRY(name, suffix) {#name, name##suffix}
static const struct {
  const char *name;
  void *function;
} entries[] = {
    ENTRY(cuCtxGetCurrent, ),
    ENTRY(cuCtxGetDevice, ),
    ENTRY(cuCtxSetCurrent, ),
    ENTRY(cuCtxSynchronize, ),
    ENTRY(cuDeviceGet, ),
    ENTRY(cuDeviceGetAttribute, ),
    ENTRY(cuDeviceGetCount, ),
    ENTRY(cuDeviceGetName, ),
    ENTRY(cuDeviceGetPCIBusId, ),
    ENTRY(cuDeviceGetUuid, _v2),
    ENTRY(cuDevicePrimaryCtxGetState, ),
    ENTRY(cuDevicePrimaryCtxRelease, _v2),
    ENTRY(cuDevicePrimaryCtxRetain, ),
    ENTRY(cuDevicePrimaryCtxSetFlags, _v2),
    ENTRY(cuDeviceTotalMem, _v2),
    ENTRY(cuDriverGetVersion, ),
    ENTRY(cuGetErrorName, ),
    ENTRY(cuGetErrorString, ),
    ENTRY(cuGetProcAddress, _v2),
    ENTRY(cuInit, ),
    ENTRY(cuLaunchKernel, ),
    ENTRY(cuMemAlloc, _v2),
    ENTRY(cuMemFree, _v2),
    ENTRY(cuMemGetInfo, _v2),
    ENTRY(cuModuleGetFunction, ),
    ENTRY(cuModuleLoadData, ),
    ENTRY(cuStreamSynchronize, ),
};

// The older call reports an unknown name as an error.
int cuGetProcAddress(const char *name, void **function, int version, uint64_t flags) {
  int status = cuGetProcAddress_v2(name, function, version, flags, NULL);
  return status || *function ? status : NOT_FOUND;
}

int cuGetProcAddress_v2(const char *name, void **function, int version, uint64_t flags, int *outcome) {
  enum { FOUND, SYMBOL_NOT_FOUND, FIRST_WITH_OUTCOME = 12000 };
  if (!name || !function) {
    return INVALID_VALUE;
  }
  *function = NULL;
  for (size_t i = 0; i < sizeof entries / sizeof *entries; i++) {
    if (!strcmp(entries[i].name, name)) {
      *function = entries[i].function;
    }
  }
  if (*function == cuGetProcAddress_v2 && version < FIRST_WITH_OUTCOME) {
    *function = cuGetProcAddress;
  }
  if (outcome) {
    *outcome = *function ? FOUND : SYMBOL_NOT_FOUND;
  }
  return 0;
}
