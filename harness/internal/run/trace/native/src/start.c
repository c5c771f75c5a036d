// Starts the library in a new program, and again in each forked child.

// What pthread_atfork calls. That itself is not in libc.so.
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void), void *library);

EXPORT char gpusoak_audit; // see audit.h

static char directory[PATH_MAX - 64];
static struct ledger *inherited; // unlike process.ledger, it is still there in a child

static void *map_file(int file, size_t size, int protection) {
  void *mapped = next.mmap(NULL, size, protection, MAP_SHARED, file, 0);
  return mapped == MAP_FAILED ? NULL : mapped;
}

static const struct control *open_control(const char *path) {
  int file = open(path, O_RDONLY | O_CLOEXEC);
  if (file < 0) {
    return NULL;
  }
  const struct control *mapped = map_file(file, sizeof *mapped, PROT_READ);
  close(file);
  return mapped;
}

// The mapping keeps the file's lock, so gpusoak sees that go when the process ends or runs another program.
static struct ledger *create_ledger(void) {
  snprintf(ledger_path, sizeof ledger_path, "%s/%d-%llx", directory, getpid(), (long long)true_time(CLOCK_MONOTONIC));
  struct rlimit largest_file;
  if (getrlimit(RLIMIT_FSIZE, &largest_file) != 0 || largest_file.rlim_cur < sizeof(struct ledger)) {
    return NULL; // the attempt would kill the program
  }
  int file = open(ledger_path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
  if (file < 0) {
    return NULL;
  }
  struct ledger *ledger = NULL;
  if (flock(file, LOCK_SH) == 0 && fchmod(file, 0644) == 0 && ftruncate(file, sizeof *ledger) == 0) {
    ledger = map_file(file, sizeof *ledger, PROT_READ | PROT_WRITE);
  }
  close(file);
  if (!ledger) {
    return NULL;
  }
  // Reading ahead would fill the page cache with the holes of the file.
  madvise(ledger, sizeof *ledger, MADV_RANDOM);
  if (!reserve(ledger, offsetof(struct ledger, modules)) || !reserve(ledger->counts, sizeof *ledger->counts)) {
    next.munmap(ledger, sizeof *ledger);
    return NULL;
  }
  return ledger;
}

static void name_module_of(const void *code, char path[PATH_SIZE]) {
  struct module module;
  if (find_module((uintptr_t)code, &module)) {
    write_module_path(&module, path);
  }
}

static void name_allocators(struct ledger_header *header) {
  // An executable that takes malloc's address has a stub of that name, with no size.
  void *first = dlsym(RTLD_DEFAULT, NAME_OF(WRAPPER(malloc)));
  Dl_info theirs, ours;
  const Elf64_Sym *symbol = NULL;
  if (dladdr1(first, &theirs, (void **)&symbol, RTLD_DL_SYMENT) && dladdr(&process, &ours) &&
      theirs.dli_fbase != ours.dli_fbase && symbol && symbol->st_shndx != SHN_UNDEF) {
    name_module_of(first, header->malloc_ahead);
  }
  name_module_of(next.malloc, header->malloc_behind);
}

// The stubs keep their indexes. A child's counts start from zero, as its parent has those so far.
static void move_calls(struct calls *to, bool is_child) {
  struct calls *from = audit->calls;
  uint64_t used = from->used;
  for (uint64_t i = 0; i < used && i < MAX_CALLS; i++) {
    memcpy(&to->all[i], &from->all[i], is_child ? NAME_SIZE : sizeof(struct call));
  }
  to->used = used;
  audit->calls = to;
}

static void open_ledger(void) {
  struct ledger *parents = inherited;
  struct ledger *ledger = create_ledger();
  if (!ledger) {
    return;
  }
  if (audit) {
    move_calls(&ledger->calls, parents);
  }
  if (parents) {
    strcpy(ledger->header.malloc_ahead, parents->header.malloc_ahead);
    strcpy(ledger->header.malloc_behind, parents->header.malloc_behind);
    next.munmap(parents, sizeof *parents);
  } else {
    name_allocators(&ledger->header);
  }
  inherited = ledger;
  process.ledger = ledger;
  ledger->header.pid = getpid();
  ledger->header.is_go = is_go;
  if (control->trace && reset_sites()) {
    reset_blocks();
    reset_ranges();
    start_python();
    process.tracing = true;
  }
  ledger->header.ready = 1;
}

// A child starts with an empty ledger. What it inherited is its parent's to answer for.
static void start_child(void) {
  int saved_errno = errno;
  process.ledger = NULL;
  process.tracing = false;
  reset_timers();
  open_ledger();
  errno = saved_errno;
}

static void connect_audit(void) {
  void *answer = dlsym(RTLD_DEFAULT, AUDIT_SYMBOL);
  if (!answer || answer == &gpusoak_audit) {
    return;
  }
  audit = answer;
  unsigned count = 0;
#define REDIRECT(name)                                    \
  audit->redirects[count].wrapped = (uintptr_t)next.name; \
  audit->redirects[count++].wrapper = (uintptr_t)name;
  WRAPPED(REDIRECT)
  audit->redirect_count = count;
}

__attribute__((constructor)) static void start(int argument_count, char **arguments) {
  const char *control_path = getenv("GPUSOAK_CONTROL");
  const char *ledgers = getenv("GPUSOAK_LEDGERS");
  if (!control_path || !ledgers || !resolved()) {
    return;
  }
  int saved_errno = errno;
  control = open_control(control_path);
  if (control) {
    enum { WIPE_ON_FORK = 18 }; // from Linux 4.14
    madvise(&process, sizeof process, WIPE_ON_FORK);
    snprintf(directory, sizeof directory, "%s", ledgers);
    find_object = dlsym(RTLD_DEFAULT, "_dl_find_object");
    is_go = is_go_program();
    find_python();
    connect_audit();
    dlerror();
    open_ledger();
    __register_atfork(NULL, NULL, start_child, NULL);
  }
  if (control && is_go && control->speed > 1) {
    start_go_clock(arguments + argument_count + 1);
  }
  errno = saved_errno;
}
