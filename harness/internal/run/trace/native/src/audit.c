// The LD_AUDIT library. It counts a program's NVML calls, whether the linker or dlsym binds them.
// It uses no libc, which the loader would have to load a second time for it.
#define _GNU_SOURCE
#include <link.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

#include "files.h"

#include "audit.h"

#define EXPORT __attribute__((visibility("default")))

// No NVML function has more arguments, and none has a floating-point one.
typedef uintptr_t word;
#define PARAMETERS word a, word b, word c, word d, word e, word f, word g, word h
typedef word function(PARAMETERS);

static struct calls calls_before_ledger;
static struct audit shared = {.calls = &calls_before_ledger};
static function *_Atomic targets[MAX_CALLS];
static uintptr_t nvml_library, preloaded_library; // their cookies

static inline void count_call(int index, word first_argument) {
  struct call *call = &shared.calls->all[index];
  if (call->count++ == 0) {
    call->first_argument = first_argument;
  }
  if (call->first_argument == first_argument) {
    call->count_with_that_argument++;
  }
}

// A stub for each index, which is written in octal. The compiler makes its call a jump, so it is in no stack.
#define DEFINE_STUB(n)                      \
  static word stub_##n(PARAMETERS) {        \
    count_call(n, a);                       \
    return targets[n](a, b, c, d, e, f, g, h); \
  }
#define LIST_STUB(n) stub_##n,
#define TIMES_8(x, n) x(n##0) x(n##1) x(n##2) x(n##3) x(n##4) x(n##5) x(n##6) x(n##7)
#define TIMES_32(x, n, p, q, r, s) TIMES_8(x, n##p) TIMES_8(x, n##q) TIMES_8(x, n##r) TIMES_8(x, n##s)
#define TIMES_64(x, n) TIMES_32(x, n, 0, 1, 2, 3) TIMES_32(x, n, 4, 5, 6, 7)
#define TIMES_256(x, p, q, r, s) TIMES_64(x, p) TIMES_64(x, q) TIMES_64(x, r) TIMES_64(x, s)
#define EACH_STUB(x) TIMES_256(x, 00, 01, 02, 03) TIMES_256(x, 04, 05, 06, 07)
EACH_STUB(DEFINE_STUB)
static function *const stubs[MAX_CALLS] = {EACH_STUB(LIST_STUB)};

// Gives what follows the prefix, or NULL if the text lacks it.
static const char *after(const char *text, const char *prefix) {
  for (; *prefix; prefix++, text++) {
    if (*text != *prefix) {
      return NULL;
    }
  }
  return text;
}

static bool equal(const char *a, const char *b) {
  const char *rest = after(a, b);
  return rest && !*rest;
}

static const char *base_name(const char *path) {
  const char *name = path;
  for (; *path; path++) {
    if (*path == '/') {
      name = path + 1;
    }
  }
  return name;
}

// Two threads that bind at once may each get an entry for one name. The reader adds those up.
static uintptr_t stub_for(const char *name, uintptr_t target) {
  struct calls *calls = shared.calls;
  uint64_t index = 0;
  uint64_t used = calls->used;
  while (index < used && index < MAX_CALLS && !equal(calls->all[index].name, name)) {
    index++;
  }
  if (index == used) {
    index = calls->used++;
  }
  if (index >= MAX_CALLS) {
    return target;
  }
  for (int i = 0; name[i] && i < NAME_SIZE - 1; i++) {
    calls->all[index].name[i] = name[i];
  }
  targets[index] = (function *)target;
  return (uintptr_t)stubs[index];
}

// A library's code lies between its base and its dynamic section.
static void note_driver_library(const struct link_map *library) {
  for (int i = 0; i < MAX_DRIVER_LIBRARIES; i++) {
    if (shared.driver[i].to == 0) {
      shared.driver[i].from = library->l_addr;
      shared.driver[i].to = (uintptr_t)library->l_ld;
      return;
    }
  }
}

EXPORT unsigned la_version(unsigned version) { return version < LAV_CURRENT ? version : LAV_CURRENT; }

// A cookie starts as the address of the library's link_map.
EXPORT unsigned la_objopen(struct link_map *library, Lmid_t space, uintptr_t *cookie) {
  (void)space;
  const char *name = base_name(library->l_name);
  if (after(name, "libnvidia-") || after(name, "libcuda.")) {
    note_driver_library(library);
  }
  if (after(name, "libnvidia-ml.")) {
    nvml_library = *cookie;
  }
  if (after(name, "libgpusoak-")) {
    preloaded_library = *cookie;
  }
  return LA_FLG_BINDFROM | LA_FLG_BINDTO;
}

EXPORT unsigned la_objclose(uintptr_t *cookie) {
  const struct link_map *library = (const struct link_map *)*cookie;
  for (int i = 0; i < MAX_DRIVER_LIBRARIES; i++) {
    if (shared.driver[i].to == (uintptr_t)library->l_ld) {
      shared.driver[i].to = 0;
    }
  }
  if (nvml_library == *cookie) {
    nvml_library = 0;
  }
  return 0;
}

EXPORT uintptr_t la_symbind64(Elf64_Sym *symbol, unsigned index, uintptr_t *user, uintptr_t *definer, unsigned *flags,
                              const char *name) {
  (void)index;
  (void)flags;
  uintptr_t address = symbol->st_value;
  if (*user == preloaded_library) {
    return equal(name, AUDIT_SYMBOL) ? (uintptr_t)&shared : address;
  }
  if (*definer == nvml_library) {
    bool is_call = *user != nvml_library && after(name, "nvml") && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC;
    return is_call ? stub_for(name, address) : address;
  }
  for (unsigned i = 0; i < shared.redirect_count; i++) {
    if (shared.redirects[i].wrapped == address) {
      return shared.redirects[i].wrapper;
    }
  }
  return address;
}
