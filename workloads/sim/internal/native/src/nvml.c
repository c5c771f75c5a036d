// libnvidia-ml.so.1: the part of NVML that process monitors use. The model lays
// out every structure, so that a driver's quirks need no C.
#include "connection.h"

// Values of nvmlReturn_t.
enum {
  UNINITIALIZED = 1,
  INVALID_ARGUMENT = 2,
  NOT_SUPPORTED = 3,
  NOT_FOUND = 6,
  INSUFFICIENT_SIZE = 7,
  DRIVER_NOT_LOADED = 9,
  TIMEOUT = 10,
  NO_MEMORY = 20,
  VERSION_MISMATCH = 25,
};

// These two match Effect and List in package model.
enum { EFFECT_HANG = 1, EFFECT_CRASH, EFFECT_LEAK };
enum { LIST_COMPUTE, LIST_GRAPHICS, LIST_MPS };

enum { EVENT_XID = 8, EVENT_POLL_NS = 50000000, LEAK_BYTES = 16384, SAMPLE_BYTES = 32 };

// The calls of nvmlInit that have not been shut down. It is kept here and not in
// the model, since a forked child inherits it.
static _Atomic int init_count;

// Volatile, or the compiler would optimize away the leak and the crash.
static void *volatile leaked;
static volatile int *volatile null_pointer;

// Does to this process what a planted fault says.
static void apply_effect(uint32_t effect) {
  while (effect == EFFECT_HANG) {
    pause();
  }
  if (effect == EFFECT_CRASH) {
    *null_pointer = 1;
  }
  if (effect == EFFECT_LEAK) {
    void *block = malloc(LEAK_BYTES);
    if (block) {
      leaked = memset(block, 1, LEAK_BYTES);
    }
  }
}

static int call_model(struct call *c) {
  if (init_count <= 0) {
    return UNINITIALIZED;
  }
  if (forward(c) == UNREACHABLE) {
    return DRIVER_NOT_LOADED;
  }
  apply_effect(c->reply.effect);
  return c->reply.status;
}

// Makes a call whose data goes to out.
static int call_into(const char *op, void *device, void *out, size_t size) {
  if (!out) {
    return INVALID_ARGUMENT;
  }
  return call_model(&(struct call){op, {handle_index(device), size}, .out = out, .out_size = size});
}

static int get_handle(const char *op, unsigned index, const char *text, void **device) {
  if (!device) {
    return INVALID_ARGUMENT;
  }
  struct call c = {op, {index}, text};
  int status = call_model(&c);
  if (!status) {
    *device = &handles[c.reply.value];
  }
  return status;
}

// Fills an array of *count records. Without an array it only asks how many there are.
static int get_records(const char *op, void *device, uint64_t arg, unsigned *count, void *out, size_t record_size) {
  if (!count) {
    return INVALID_ARGUMENT;
  }
  uint64_t capacity = out ? *count : 0;
  struct call c = {op, {handle_index(device), capacity, arg}, .out = out, .out_size = capacity * record_size};
  int status = call_model(&c);
  if (!status || status == INSUFFICIENT_SIZE) {
    *count = c.reply.value;
  }
  return status;
}

static int initialize(void) {
  if (forward(&(struct call){"nvml.init"})) {
    return DRIVER_NOT_LOADED;
  }
  init_count++;
  return 0;
}

int nvmlInit(void) { return initialize(); }
int nvmlInit_v2(void) { return initialize(); }
int nvmlInitWithFlags(unsigned flags) { return initialize(); }

int nvmlShutdown(void) {
  int remaining = --init_count;
  if (remaining >= 0) {
    return 0;
  }
  init_count++;
  return UNINITIALIZED;
}

#define SYSTEM_NUMBER(name, op) \
  int name(unsigned *out) { return call_into(op, NULL, out, sizeof *out); }
SYSTEM_NUMBER(nvmlSystemGetCudaDriverVersion, "cuda-version")
SYSTEM_NUMBER(nvmlSystemGetCudaDriverVersion_v2, "cuda-version")
SYSTEM_NUMBER(nvmlDeviceGetCount, "nvml.count")
SYSTEM_NUMBER(nvmlDeviceGetCount_v2, "nvml.count")

int nvmlSystemGetDriverVersion(char *out, unsigned size) { return call_into("nvml.driver-version", NULL, out, size); }
int nvmlSystemGetNVMLVersion(char *out, unsigned size) { return call_into("nvml.version", NULL, out, size); }

int nvmlDeviceGetHandleByIndex(unsigned index, void **device) {
  return get_handle("nvml.by-index", index, NULL, device);
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, void **device) {
  return get_handle("nvml.by-index", index, NULL, device);
}

int nvmlDeviceGetHandleByUUID(const char *uuid, void **device) { return get_handle("nvml.by-uuid", 0, uuid, device); }
int nvmlDeviceGetUUID(void *device, char *out, unsigned size) { return call_into("nvml.uuid", device, out, size); }
int nvmlDeviceGetName(void *device, char *out, unsigned size) { return call_into("nvml.name", device, out, size); }

// Size is that of the C type that out points to, in bytes.
#define DEVICE_VALUE(name, op, size) \
  int name(void *device, void *out) { return call_into(op, device, out, size); }
DEVICE_VALUE(nvmlDeviceGetIndex, "nvml.index", 4)
DEVICE_VALUE(nvmlDeviceGetMinorNumber, "nvml.index", 4)
DEVICE_VALUE(nvmlDeviceIsMigDeviceHandle, "nvml.zero", 4)
DEVICE_VALUE(nvmlDeviceGetMaxMigDeviceCount, "nvml.zero", 4)
DEVICE_VALUE(nvmlDeviceGetComputeMode, "nvml.zero", 4)
DEVICE_VALUE(nvmlDeviceGetUtilizationRates, "nvml.utilization", 8)
DEVICE_VALUE(nvmlDeviceGetMemoryInfo, "nvml.memory-v1", 24)
DEVICE_VALUE(nvmlDeviceGetPciInfo_v2, "nvml.pci", 68)
DEVICE_VALUE(nvmlDeviceGetPciInfo_v3, "nvml.pci", 68)

int nvmlDeviceGetMemoryInfo_v2(void *device, uint32_t *out) {
  enum { SIZE = 40, VERSION = 2 << 24 | SIZE };
  if (out && *out != VERSION) {
    return VERSION_MISMATCH;
  }
  return call_into("nvml.memory-v2", device, out, SIZE);
}

int nvmlDeviceGetMigMode(void *device, unsigned *current, unsigned *pending) {
  int status = call_into("nvml.mig", device, current, sizeof *current);
  return status ? status : call_into("nvml.mig", device, pending, sizeof *pending);
}

#define PROCESS_CALL(name, op, list, record_size) \
  int name(void *device, unsigned *count, void *out) { return get_records(op, device, list, count, out, record_size); }
#define PROCESS_LIST(name, list) \
  PROCESS_CALL(name, "nvml.processes-v1", list, 16) \
  PROCESS_CALL(name##_v2, "nvml.processes-v2", list, 24) \
  PROCESS_CALL(name##_v3, "nvml.processes-v2", list, 24)
PROCESS_LIST(nvmlDeviceGetComputeRunningProcesses, LIST_COMPUTE)
PROCESS_LIST(nvmlDeviceGetGraphicsRunningProcesses, LIST_GRAPHICS)
PROCESS_LIST(nvmlDeviceGetMPSComputeRunningProcesses, LIST_MPS)

int nvmlDeviceGetProcessUtilization(void *device, void *out, unsigned *count, uint64_t since) {
  return get_records("nvml.samples", device, since, count, out, SAMPLE_BYTES);
}

// An event set has a bit for each registered device whose Xid has not been delivered.
typedef _Atomic uint64_t event_set;

// The layout of nvmlEventData_t.
struct event {
  void *device;
  uint64_t type;
  uint64_t data;
  uint32_t gpu_instance;
  uint32_t compute_instance;
};

int nvmlDeviceGetSupportedEventTypes(void *device, uint64_t *types) {
  if (!types || handle_index(device) >= MAX_DEVICES) {
    return INVALID_ARGUMENT;
  }
  *types = EVENT_XID;
  return 0;
}

int nvmlEventSetCreate(event_set **set) {
  if (!set) {
    return INVALID_ARGUMENT;
  }
  *set = calloc(1, sizeof **set);
  return *set ? 0 : NO_MEMORY;
}

int nvmlEventSetFree(event_set *set) {
  free((void *)set);
  return 0;
}

int nvmlDeviceRegisterEvents(void *device, uint64_t types, event_set *set) {
  if (!set || handle_index(device) >= MAX_DEVICES) {
    return INVALID_ARGUMENT;
  }
  if (types & ~(uint64_t)EVENT_XID) {
    return NOT_SUPPORTED;
  }
  if (types) {
    *set |= 1ull << handle_index(device);
  }
  return 0;
}

int nvmlEventSetWait_v2(event_set *set, struct event *event, unsigned timeout_ms) {
  if (!set || !event) {
    return INVALID_ARGUMENT;
  }
  uint64_t end = now_ns() + timeout_ms * 1000000ull;
  for (;;) {
    uint32_t xid;
    struct call c = {"nvml.xid", {*set}, .out = &xid, .out_size = sizeof xid};
    int status = call_model(&c);
    if (!status) {
      *set &= ~(1ull << c.reply.value);
      *event = (struct event){&handles[c.reply.value], EVENT_XID, xid, UINT32_MAX, UINT32_MAX};
    }
    uint64_t now = now_ns();
    if (status != TIMEOUT || now >= end) {
      return status;
    }
    sleep_until(end - now < EVENT_POLL_NS ? end : now + EVENT_POLL_NS);
  }
}

const char *nvmlErrorString(int status) {
  switch (status) {
  case 0:
    return "Success";
  case UNINITIALIZED:
    return "Uninitialized";
  case INVALID_ARGUMENT:
    return "Invalid Argument";
  case NOT_SUPPORTED:
    return "Not Supported";
  case NOT_FOUND:
    return "Not Found";
  case INSUFFICIENT_SIZE:
    return "Insufficient Size";
  case DRIVER_NOT_LOADED:
    return "Driver Not Loaded";
  case TIMEOUT:
    return "Timeout";
  case NO_MEMORY:
    return "Insufficient Memory";
  case VERSION_MISMATCH:
    return "Argument Version Mismatch";
  default:
    return "Unknown Error";
  }
}

// A missing symbol ends a go-nvml program, so every other function of nvml.h exists and says "not supported".
#define FUNCTION(name) int name(void) { return NOT_SUPPORTED; }
#include "functions_generated.h"
