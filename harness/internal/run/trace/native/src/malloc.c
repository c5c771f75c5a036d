// The wrappers of malloc and its relatives.

// What dlsym allocates while the real functions are being looked up. It is never given back.
static _Alignas(16) char first_heap[16 << 10];

static void *allocate_first(size_t size) {
  static size_t used;
  size = (size + 15) & ~(size_t)15;
  if (size > sizeof first_heap - used) {
    return NULL;
  }
  used += size;
  return first_heap + used - size;
}

INLINE bool is_first(const void *block) { return (uintptr_t)block - (uintptr_t)first_heap < sizeof first_heap; }

// Reports false if the ledger is off, or if this thread is in it already. Otherwise leave_ledger must follow.
INLINE bool enter_ledger(void) {
  if (UNLIKELY(!process.tracing || thread.in_ledger)) {
    return false;
  }
  thread.in_ledger = true;
  atomic_signal_fence(memory_order_seq_cst);
  return true;
}

INLINE void leave_ledger(void) {
  atomic_signal_fence(memory_order_seq_cst);
  thread.in_ledger = false;
}

// The few places from which Python's allocators and tracemalloc's tables call malloc. Tracemalloc
// also gets there in ways that python.c cannot mute, as when an object is taken from a free list.
static _Atomic uintptr_t python_callers[32];

static __attribute__((noinline)) bool is_python_caller(uintptr_t pc) {
  for (size_t i = 0; i < LENGTH(python_callers); i++) {
    uintptr_t known = LOAD(python_callers[i]);
    if (known == pc) {
      return true;
    }
    if (!known) {
      if (thread.in_python) {
        STORE(python_callers[i], pc);
      }
      break;
    }
  }
  return false;
}

static void *note_allocated(void *block, size_t size, struct caller caller) {
  if (UNLIKELY(thread.in_python || LOAD(python_callers[0])) && is_python_caller(caller.pc)) {
    return block;
  }
  if (LIKELY(block) && !thread.muted && enter_ledger()) {
    thread.last_allocated = block;
    struct charge charge = new_charge(caller, size, false);
    if (LIKELY(charge.site)) {
      add_block((uintptr_t)block, charge);
    }
    leave_ledger();
  }
  return block;
}

// This comes before the block is freed, as another thread may then be given its address.
static struct charge note_freeing(void *block) {
  struct charge charge = {0};
  if (block && block != thread.being_deleted && enter_ledger()) {
    charge = remove_block((uintptr_t)block);
    leave_ledger();
  }
  return charge;
}

// Makes a call to the real allocator. What that maps or allocates for its own use is not the program's.
#define MUTED(call)                 \
  ({                                \
    bool was_muted = thread.muted;  \
    thread.muted = true;            \
    __typeof__(call) result = call; \
    thread.muted = was_muted;       \
    result;                         \
  })

EXPORT void *WRAPPER(malloc)(size_t size) {
  return resolved() ? note_allocated(MUTED(next.malloc(size)), size, CALLER) : allocate_first(size);
}

// Because of our audit library, the loader gives each library a table, and does not free it when that is closed.
// It passes the size of an entry first.
INLINE bool is_for_audit(size_t first_argument, uintptr_t pc) {
  enum { ENTRY_SIZE = 32 };
  return UNLIKELY(first_argument == ENTRY_SIZE) && process.tracing && is_loader(pc);
}

EXPORT void *WRAPPER(calloc)(size_t count, size_t size) {
  if (!resolved()) {
    return allocate_first(count * size);
  }
  void *block = MUTED(next.calloc(count, size));
  return is_for_audit(count, CALLER.pc) ? block : note_allocated(block, count * size, CALLER);
}

EXPORT void WRAPPER(free)(void *block) {
  if (!is_first(block) && resolved()) {
    note_freeing(block);
    next.free(block);
  }
}

static void *leave_first_heap(char *block, size_t size) {
  void *moved = resolved() ? next.malloc(size) : allocate_first(size);
  size_t most = first_heap + sizeof first_heap - block;
  return moved ? memmove(moved, block, size < most ? size : most) : NULL;
}

EXPORT void *WRAPPER(realloc)(void *block, size_t size) {
  if (is_first(block)) {
    return leave_first_heap(block, size);
  }
  if (!resolved()) {
    return allocate_first(size);
  }
  struct charge before = note_freeing(block);
  void *moved = MUTED(next.realloc(block, size));
  bool failed = !moved && size > 0;
  if (failed && before.site && enter_ledger()) {
    add_block((uintptr_t)block, before);
    leave_ledger();
  }
  return note_allocated(moved, size, CALLER);
}

EXPORT void *WRAPPER(memalign)(size_t alignment, size_t size) {
  return note_allocated(MUTED(NEXT(memalign)(alignment, size)), size, CALLER);
}

EXPORT void *WRAPPER(aligned_alloc)(size_t alignment, size_t size) {
  return note_allocated(MUTED(NEXT(aligned_alloc)(alignment, size)), size, CALLER);
}

EXPORT void *WRAPPER(valloc)(size_t size) { return note_allocated(MUTED(NEXT(valloc)(size)), size, CALLER); }

EXPORT int WRAPPER(posix_memalign)(void **block, size_t alignment, size_t size) {
  int error = MUTED(NEXT(posix_memalign)(block, alignment, size));
  if (!error) {
    note_allocated(*block, size, CALLER);
  }
  return error;
}
