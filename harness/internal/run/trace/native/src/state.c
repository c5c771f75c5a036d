// What the parts of the library share.

// A build for the sanitizers, which wrap the same functions, gives ours other names.
#ifndef WRAPPER
#define WRAPPER(name) name
#endif
#define QUOTED(name) #name
#define NAME_OF(name) QUOTED(name)
#define EXPORT __attribute__((visibility("default")))
#define INLINE static inline __attribute__((always_inline))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define LOAD(variable) atomic_load_explicit(&(variable), memory_order_relaxed)
#define STORE(variable, value) atomic_store_explicit(&(variable), value, memory_order_relaxed)
#define ADD(variable, amount) atomic_fetch_add_explicit(&(variable), amount, memory_order_relaxed)
#define LENGTH(array) (sizeof(array) / sizeof *(array))

enum { PAGE = 4096 };
static const int64_t MILLISECOND = 1000000, SECOND = 1000000000;

// These are set once, as the library starts.
static const struct control *control; // NULL without gpusoak
static struct audit *audit;           // NULL without the audit library
static bool is_go;

// The kernel clears this page in any child, even one made without fork(), so that none writes to its parent's ledger.
static struct {
  struct ledger *ledger; // NULL if the file could not be made
  bool tracing;
  char rest[PAGE - 2 * sizeof(void *)];
} process __attribute__((aligned(PAGE)));

static char ledger_path[PATH_MAX];

static __thread __attribute__((tls_model("initial-exec"))) struct {
  bool in_ledger; // a signal handler that allocates now must not wait for this thread's locks
  bool muted;     // what is allocated now is an allocator's own, or Python's
  bool in_python; // it is Python's
  // With these, a block that passes through both new and malloc, or delete and free, is looked up once.
  void *last_allocated, *being_deleted;
} thread;

INLINE uint64_t mix(uint64_t value) {
  value *= 0x9E3779B97F4A7C15;
  return value ^ value >> 32;
}

// Starts a thread that takes none of the program's signals. Returns false if it cannot.
static bool start_thread(void *(*run)(void *)) {
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  bool was_muted = thread.muted;
  thread.muted = true;
  pthread_t id;
  bool started = pthread_create(&id, NULL, run, NULL) == 0;
  if (started) {
    pthread_detach(id);
  }
  thread.muted = was_muted;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return started;
}
