// The wrappers of C++'s new and delete. The standard library's operators call malloc and free, but
// those of jemalloc and tcmalloc do not. A program may replace some and count on the rest to call
// those, so each is passed on. They have mangled names, and ignore the parameters that they lack.

typedef void *new_operator(size_t size, uintptr_t second, uintptr_t third);
typedef void delete_operator(void *block, uintptr_t second, uintptr_t third);

// Stands for an operator that no library had when it was first called, and so never will.
static char absent;

// A C++ library that came with dlopen, as under Python, is not among those that are searched.
static void *next_operator(void *_Atomic *known, const char *name) {
  void *found = LOAD(*known);
  if (UNLIKELY(!found)) {
    found = MUTED(dlsym(RTLD_NEXT, name));
    found = found ? found : &absent;
    STORE(*known, found);
  }
  return found == &absent ? NULL : found;
}

// Does what the standard operator does. Out of memory, that one is left to call the program's handler, and to throw.
static void *new_by_malloc(const char *name, size_t size, size_t alignment, uintptr_t second, uintptr_t third) {
  void *block = NULL;
  alignment = alignment > _Alignof(max_align_t) ? alignment : _Alignof(max_align_t);
  if (MUTED(NEXT(posix_memalign)(&block, alignment, size ? size : 1)) == 0) {
    return block;
  }
  new_operator *standard = dlsym(dlopen("libstdc++.so.6", RTLD_LAZY), name);
  return standard(size, second, third);
}

#define NEW(name, alignment)                                                                              \
  EXPORT void *WRAPPER(name)(size_t size, uintptr_t second, uintptr_t third) {                            \
    static void *_Atomic known;                                                                           \
    new_operator *real = next_operator(&known, #name);                                                    \
    thread.last_allocated = NULL;                                                                         \
    void *block = real ? real(size, second, third) : new_by_malloc(#name, size, alignment, second, third); \
    return block == thread.last_allocated ? block : note_allocated(block, size, CALLER);                  \
  }
#define NEW_FORMS(prefix)              \
  NEW(prefix, 0)                       \
  NEW(prefix##RKSt9nothrow_t, 0)       \
  NEW(prefix##St11align_val_t, second) \
  NEW(prefix##St11align_val_tRKSt9nothrow_t, second)
NEW_FORMS(_Znwm)
NEW_FORMS(_Znam)

static void pass_delete_on(delete_operator *real, void *block, uintptr_t second, uintptr_t third) {
  note_freeing(block);
  // The block may come to free too, which then need not look for it.
  thread.being_deleted = block;
  if (real) {
    real(block, second, third);
  } else {
    NEXT(free)(block);
  }
  thread.being_deleted = NULL;
}

#define DELETE(name)                                                         \
  EXPORT void WRAPPER(name)(void *block, uintptr_t second, uintptr_t third) { \
    static void *_Atomic known;                                              \
    pass_delete_on(next_operator(&known, #name), block, second, third);      \
  }
#define DELETE_FORMS(prefix)       \
  DELETE(prefix)                   \
  DELETE(prefix##m)                \
  DELETE(prefix##RKSt9nothrow_t)   \
  DELETE(prefix##St11align_val_t)  \
  DELETE(prefix##mSt11align_val_t) \
  DELETE(prefix##St11align_val_tRKSt9nothrow_t)
DELETE_FORMS(_ZdlPv)
DELETE_FORMS(_ZdaPv)
