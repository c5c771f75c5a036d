// What the audit library and the preloaded one share. The loader keeps them in separate
// namespaces, so the preloaded one asks dlsym for AUDIT_SYMBOL, and the audit library answers.
#define AUDIT_SYMBOL "gpusoak_audit"

enum { MAX_DRIVER_LIBRARIES = 8, MAX_REDIRECTS = 64 };

struct audit {
  // Where NVML calls are counted: in the audit library until there is a ledger.
  struct calls *_Atomic calls;
  // The code of the driver's libraries, which keeps true time. A free entry is zero.
  struct {
    _Atomic uintptr_t from, to;
  } driver[MAX_DRIVER_LIBRARIES];
  // A program that asks libc itself for a wrapped function, as ctypes does, gets the wrapper.
  struct {
    uintptr_t wrapped, wrapper;
  } redirects[MAX_REDIRECTS];
  _Atomic unsigned redirect_count;
};
