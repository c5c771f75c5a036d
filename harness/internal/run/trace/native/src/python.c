// Runs snapshot.py in a Python program, on a thread of our own. That needs nothing of the
// program's start-up, so -I, -S and a sitecustomize of its own make no difference.

__asm__(".pushsection .rodata\n"
        "snapshot_source: .incbin \"src/snapshot.py\"\n"
        ".byte 0\n"
        ".popsection");
extern const char snapshot_source[] __attribute__((visibility("hidden")));

// This is Python's PyMemAllocatorEx.
struct allocator {
  void *context;
  void *(*malloc)(void *, size_t);
  void *(*calloc)(void *, size_t, size_t);
  void *(*realloc)(void *, void *, size_t);
  void (*free)(void *, void *);
};

enum { DOMAINS = 3, FILE_INPUT = 257 };

#define PYTHON_API(x)                                             \
  x(int, Py_IsInitialized, (void))                                \
  x(int, PyGILState_Ensure, (void))                               \
  x(void, PyGILState_Release, (int))                              \
  x(void, PyMem_GetAllocator, (int, struct allocator *))          \
  x(void, PyMem_SetAllocator, (int, struct allocator *))          \
  x(void *, Py_CompileStringExFlags, (const char *, const char *, int, void *, int)) \
  x(void *, PyEval_EvalCode, (void *, void *, void *))            \
  x(void *, PyEval_GetBuiltins, (void))                           \
  x(void *, PyDict_New, (void))                                   \
  x(void *, PyDict_GetItemString, (void *, const char *))         \
  x(int, PyDict_SetItemString, (void *, const char *, void *))    \
  x(void *, PyObject_CallFunction, (void *, const char *, ...))   \
  x(void, Py_DecRef, (void *))                                    \
  x(void, PyErr_Clear, (void))

static struct {
#define DECLARE_PYTHON(result, name, parameters) result(*name) parameters;
  PYTHON_API(DECLARE_PYTHON)
  bool has_api;
  void *start, *snapshot;           // functions of snapshot.py
  struct allocator hooks[DOMAINS]; // tracemalloc's
} python;

static void find_python(void) {
  python.has_api = true;
#define FIND_PYTHON(result, name, parameters) \
  python.name = dlsym(RTLD_DEFAULT, #name);   \
  if (!python.name) {                         \
    python.has_api = false;                   \
    return;                                   \
  }
  PYTHON_API(FIND_PYTHON)
}

#define IN_PYTHON(call)                   \
  ({                                      \
    bool was_in_python = thread.in_python; \
    thread.in_python = true;              \
    void *block = MUTED(call);            \
    thread.in_python = was_in_python;     \
    block;                                \
  })

// What Python allocates is tracemalloc's to count, and tracemalloc's own tables are nobody's.
#define MUTED_DOMAIN(n)                                                                     \
  static void *malloc_##n(void *context, size_t size) {                                     \
    return IN_PYTHON(python.hooks[n].malloc(context, size));                                \
  }                                                                                         \
  static void *calloc_##n(void *context, size_t count, size_t size) {                       \
    return IN_PYTHON(python.hooks[n].calloc(context, count, size));                         \
  }                                                                                         \
  static void *realloc_##n(void *context, void *old, size_t size) {                         \
    return IN_PYTHON(python.hooks[n].realloc(context, old, size));                          \
  }
MUTED_DOMAIN(0)
MUTED_DOMAIN(1)
MUTED_DOMAIN(2)

// Wraps each of Python's allocators. The contexts stay the same, so a thread that sees half of the change
// still makes a right call.
static void mute_python(void) {
  struct allocator muted[DOMAINS] = {
      {NULL, malloc_0, calloc_0, realloc_0, NULL},
      {NULL, malloc_1, calloc_1, realloc_1, NULL},
      {NULL, malloc_2, calloc_2, realloc_2, NULL},
  };
  for (int domain = 0; domain < DOMAINS; domain++) {
    python.PyMem_GetAllocator(domain, &python.hooks[domain]);
    muted[domain].context = python.hooks[domain].context;
    muted[domain].free = python.hooks[domain].free;
    python.PyMem_SetAllocator(domain, &muted[domain]);
  }
}

static bool load_snapshot(void) {
  void *globals = python.PyDict_New();
  void *code = python.Py_CompileStringExFlags(snapshot_source, "<gpusoak>", FILE_INPUT, NULL, -1);
  if (!globals || !code || python.PyDict_SetItemString(globals, "__builtins__", python.PyEval_GetBuiltins()) != 0 ||
      !python.PyEval_EvalCode(code, globals, globals)) {
    return false;
  }
  python.start = python.PyDict_GetItemString(globals, "start");
  python.snapshot = python.PyDict_GetItemString(globals, "snapshot");
  return true;
}

// The program may stop tracemalloc, or start it again itself. Either takes our wrappers off.
static bool start_tracing(void) {
  struct allocator present;
  python.PyMem_GetAllocator(0, &present);
  if (present.malloc == malloc_0) {
    return true;
  }
  void *result = python.PyObject_CallFunction(python.start, NULL);
  if (result) {
    mute_python();
  }
  python.Py_DecRef(result);
  return result;
}

static bool take_snapshot(void) {
  int lock = python.PyGILState_Ensure();
  void *result = NULL;
  if ((python.snapshot || load_snapshot()) && start_tracing()) {
    result = python.PyObject_CallFunction(python.snapshot, "y", ledger_path);
  }
  python.Py_DecRef(result);
  python.PyErr_Clear();
  python.PyGILState_Release(lock);
  return result;
}

static void *serve_snapshots(void *unused) {
  struct ledger_header *header = &process.ledger->header;
  thread.muted = true;
  // A program's imports are spared the tracing, and a child that is about to exec is left alone.
  sleep_truly(SECOND);
  while (true) {
    uint32_t request = control->python_request;
    if (request != header->python_answered && python.Py_IsInitialized()) {
      if (!take_snapshot()) {
        header->python = PYTHON_FAILED;
        return unused;
      }
      header->python_answered = request;
    }
    sleep_truly(25 * MILLISECOND);
  }
}

static void start_python(void) {
  if (python.Py_IsInitialized) {
    process.ledger->header.python = PYTHON_READY;
    if (!python.has_api || !start_thread(serve_snapshots)) {
      process.ledger->header.python = PYTHON_FAILED;
    }
  }
}
