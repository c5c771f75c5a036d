// Runs snapshot.py in a Python program, on a thread of our own. That needs nothing of the
// program's start-up, so -I, -S and a sitecustomize of its own make no difference.

__asm__(".pushsection .rodata\n"
        "snapshot_source: .incbin \"src/snapshot.py\"\n"
        ".byte 0\n"
        ".popsection");
extern const char snapshot_source[] __attribute__((visibility("hidden")));

// These are Python's PyMemAllocatorEx and PyObjectArenaAllocator.
struct raw_allocator {
  void *context;
  void *(*malloc)(void *, size_t);
  void *(*calloc)(void *, size_t, size_t);
  void *(*realloc)(void *, void *, size_t);
  void (*free)(void *, void *);
};

struct arena_allocator {
  void *context;
  void *(*allocate)(void *, size_t);
  void (*free)(void *, void *, size_t);
};

enum { RAW_DOMAIN = 0, FILE_INPUT = 257 };

#define PYTHON_API(x)                                             \
  x(int, Py_IsInitialized, (void))                                \
  x(int, PyGILState_Ensure, (void))                               \
  x(void, PyGILState_Release, (int))                              \
  x(void, PyMem_GetAllocator, (int, struct raw_allocator *))      \
  x(void, PyMem_SetAllocator, (int, struct raw_allocator *))      \
  x(void, PyObject_GetArenaAllocator, (struct arena_allocator *)) \
  x(void, PyObject_SetArenaAllocator, (struct arena_allocator *)) \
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
  void *snapshot; // the function
  struct raw_allocator raw;
  struct arena_allocator arenas;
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

// What Python allocates is tracemalloc's to count, and tracemalloc's own tables are nobody's.
static void *muted_malloc(void *context, size_t size) { return MUTED(python.raw.malloc(context, size)); }

static void *muted_calloc(void *context, size_t count, size_t size) {
  return MUTED(python.raw.calloc(context, count, size));
}

static void *muted_realloc(void *context, void *block, size_t size) {
  return MUTED(python.raw.realloc(context, block, size));
}

static void *muted_arena(void *context, size_t size) { return MUTED(python.arenas.allocate(context, size)); }

// The contexts stay the same, so a thread that sees half of the change still makes a right call.
static void mute_python(void) {
  python.PyMem_GetAllocator(RAW_DOMAIN, &python.raw);
  struct raw_allocator raw = {python.raw.context, muted_malloc, muted_calloc, muted_realloc, python.raw.free};
  python.PyMem_SetAllocator(RAW_DOMAIN, &raw);
  python.PyObject_GetArenaAllocator(&python.arenas);
  struct arena_allocator arenas = {python.arenas.context, muted_arena, python.arenas.free};
  python.PyObject_SetArenaAllocator(&arenas);
}

static bool load_snapshot(void) {
  void *globals = python.PyDict_New();
  void *code = python.Py_CompileStringExFlags(snapshot_source, "<gpusoak>", FILE_INPUT, NULL, -1);
  if (!globals || !code || python.PyDict_SetItemString(globals, "__builtins__", python.PyEval_GetBuiltins()) != 0 ||
      !python.PyEval_EvalCode(code, globals, globals)) {
    return false;
  }
  mute_python();
  python.snapshot = python.PyDict_GetItemString(globals, "snapshot");
  return true;
}

static bool take_snapshot(void) {
  int lock = python.PyGILState_Ensure();
  void *result = NULL;
  if (python.snapshot || load_snapshot()) {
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
