// libnvidia-ml.so.1. Nearly every function only forwards its arguments, and the model
// reads and writes what they point to. Here is the little that belongs to the process.
#include "connection.h"

// Values of nvmlReturn_t.
enum {
  UNINITIALIZED = 1,
  INVALID_ARGUMENT = 2,
  NOT_SUPPORTED = 3,
  NOT_FOUND = 6,
  DRIVER_NOT_LOADED = 9,
  TIMEOUT = 10,
  NO_MEMORY = 20,
};

// These match Effect in package model.
enum { EFFECT_HANG = 1, EFFECT_CRASH, EFFECT_LEAK };

enum { EVENT_XID = 8, EVENT_POLL_NS = 50000000, LEAK_BYTES = 16384, GPM_SAMPLE_BYTES = 16 };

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

// A function of nvml.h.
struct function {
  const char *name;
  _Atomic int unmodelled; // once the model has said so, it is not asked again
};

// It is not inlined, or compiling its hundreds of callers would take seconds.
__attribute__((noinline)) static int call_function(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e,
                                                   uint64_t f, struct function *function) {
  if (function->unmodelled && init_count > 0) {
    return NOT_SUPPORTED;
  }
  struct call call = {function->name, {a, b, c, d, e, f}};
  int status = call_model(&call);
  if (call.reply.step == FINISH_UNMODELLED) {
    function->unmodelled = 1;
  }
  return status;
}

// Integers and pointers are passed in the same six registers, so one signature fits every function.
// The model knows how many of them a function has.
#define FUNCTION(name) \
  int name(uint64_t a, uint64_t b, uint64_t c, uint64_t d, uint64_t e, uint64_t f) { \
    static struct function function = {#name}; \
    return call_function(a, b, c, d, e, f, &function); \
  }
#include "functions_generated.h"

int nvmlInit_v2(void) {
  int status = forward(&(struct call){"nvmlInit_v2"});
  if (!status) {
    init_count++;
  }
  return status == UNREACHABLE ? DRIVER_NOT_LOADED : status;
}

int nvmlInit(void) { return nvmlInit_v2(); }
int nvmlInitWithFlags(unsigned flags) { return nvmlInit_v2(); }

int nvmlShutdown(void) {
  int remaining = --init_count;
  if (remaining >= 0) {
    return 0;
  }
  init_count++;
  return UNINITIALIZED;
}

// Like NVIDIA's, it gives the first word of the command line from the caller's own /proc, cut to fit.
int nvmlSystemGetProcessName(unsigned pid, char *name, unsigned size) {
  int status = call_model(&(struct call){__func__});
  if (status) {
    return status;
  }
  if (!name || !size) {
    return INVALID_ARGUMENT;
  }
  char path[32];
  char command[PATH_MAX] = {0};
  snprintf(path, sizeof path, "/proc/%u/cmdline", pid);
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) {
    return NOT_FOUND;
  }
  ssize_t length = read(file, command, sizeof command - 1);
  close(file);
  snprintf(name, size, "%s", command);
  return length > 0 ? 0 : NOT_FOUND;
}

// An event set has a bit for each registered device whose Xid has not been delivered.
typedef _Atomic uint64_t event_set;

int nvmlEventSetCreate(event_set **set) {
  if (init_count <= 0) {
    return UNINITIALIZED;
  }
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
  if (!set) {
    return INVALID_ARGUMENT;
  }
  int status = call_model(&(struct call){__func__, {(uintptr_t)device, types}});
  if (!status && types & EVENT_XID) {
    *set |= 1ull << handle_index(device);
  }
  return status;
}

// An event begins with its device.
static int wait_for_event(const char *function, event_set *set, void **event, unsigned timeout_ms) {
  if (!set || !event) {
    return INVALID_ARGUMENT;
  }
  uint64_t end = now_ns() + timeout_ms * 1000000ull;
  for (;;) {
    int status = call_model(&(struct call){function, {*set, (uintptr_t)event}});
    if (!status) {
      *set &= ~(1ull << handle_index(*event));
    }
    uint64_t now = now_ns();
    if (status != TIMEOUT || now >= end) {
      return status;
    }
    sleep_until(end - now < EVENT_POLL_NS ? end : now + EVENT_POLL_NS);
  }
}

int nvmlEventSetWait(event_set *set, void **event, unsigned timeout_ms) {
  return wait_for_event(__func__, set, event, timeout_ms);
}

int nvmlEventSetWait_v2(event_set *set, void **event, unsigned timeout_ms) {
  return wait_for_event(__func__, set, event, timeout_ms);
}

// The model keeps what it needs in a sample.
int nvmlGpmSampleAlloc(void **sample) {
  if (!sample) {
    return INVALID_ARGUMENT;
  }
  *sample = calloc(1, GPM_SAMPLE_BYTES);
  return *sample ? 0 : NO_MEMORY;
}

int nvmlGpmSampleFree(void *sample) {
  int status = sample ? 0 : INVALID_ARGUMENT;
  free(sample);
  return status;
}

int nvmlGpmMetricsGet(void *metrics) {
  return call_model(&(struct call){__func__, {(uintptr_t)metrics, (uintptr_t)""}});
}

// It knows the statuses that the simulator gives.
const char *nvmlErrorString(int status) {
  static const char *const texts[] = {
      [0] = "Success",
      [UNINITIALIZED] = "Uninitialized",
      [INVALID_ARGUMENT] = "Invalid Argument",
      [NOT_SUPPORTED] = "Not Supported",
      [NOT_FOUND] = "Not Found",
      [7] = "Insufficient Size",
      [DRIVER_NOT_LOADED] = "Driver Not Loaded",
      [TIMEOUT] = "Timeout",
      [15] = "GPU is lost",
      [NO_MEMORY] = "Insufficient Memory",
      [25] = "Argument Version Mismatch",
  };
  int known = status >= 0 && status < (int)(sizeof texts / sizeof *texts) && texts[status];
  return known ? texts[status] : "Unknown Error";
}
