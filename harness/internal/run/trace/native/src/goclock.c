// The fast clock for Go, whose runtime goes round libc. It reads the time from the kernel's vDSO, so it is
// handed a copy that leads here. It waits for its next timer in epoll, so that thread is woken to look again.

// A new glibc's headers turn strtol into a name that an old one lacks.
long parse_number(const char *text, char **end, int base) __asm__("strtol");

static int read_clock_for_go(clockid_t clock, timespec *time) { return read_clock(clock, time, speed_for(NULL)); }

// A symbol's value is an offset from the image, so the copy needs no code of its own.
static void *copy_vdso(const char *original) {
  const Elf64_Ehdr *header = (const Elf64_Ehdr *)original;
  size_t size = header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr);
  char *copy = map_private(size);
  if (!copy) {
    return NULL;
  }
  memcpy(copy, original, size);
  const Elf64_Shdr *sections = (const Elf64_Shdr *)(copy + header->e_shoff);
  for (int i = 0; i < header->e_shnum; i++) {
    if (sections[i].sh_type != SHT_DYNSYM) {
      continue;
    }
    const char *names = copy + sections[sections[i].sh_link].sh_offset;
    Elf64_Sym *symbols = (Elf64_Sym *)(copy + sections[i].sh_offset);
    for (size_t k = 0; k < sections[i].sh_size / sizeof *symbols; k++) {
      bool is_clock = strcmp(names + symbols[k].st_name, "__vdso_clock_gettime") == 0;
      uintptr_t target = is_clock ? (uintptr_t)read_clock_for_go : (uintptr_t)original + symbols[k].st_value;
      symbols[k].st_value = target - (uintptr_t)copy;
    }
  }
  return copy;
}

// The kernel puts the auxiliary vector after the environment that it started the program with.
static bool replace_vdso(char **environment) {
  while (*environment) {
    environment++;
  }
  for (Elf64_auxv_t *entry = (Elf64_auxv_t *)(environment + 1); entry->a_type != AT_NULL; entry++) {
    void *copy = entry->a_type == AT_SYSINFO_EHDR ? copy_vdso((const char *)entry->a_un.a_val) : NULL;
    if (copy) {
      entry->a_un.a_val = (uintptr_t)copy;
      return true;
    }
  }
  return false;
}

// Gives the milliseconds that a thread asked epoll to wait, or -1 unless it is in such a wait.
static long epoll_timeout_of(const char *task) {
  char text[256];
  snprintf(text, sizeof text, "/proc/self/task/%.20s/syscall", task);
  int file = open(text, O_RDONLY | O_CLOEXEC);
  if (file < 0) {
    return -1;
  }
  ssize_t length = read(file, text, sizeof text - 1);
  close(file);
  text[length > 0 ? length : 0] = 0;
  char *at = text;
  if (parse_number(at, &at, 10) != SYS_epoll_pwait) {
    return -1;
  }
  long argument = 0;
  for (int i = 0; i < 4; i++) {
    argument = parse_number(at, &at, 16);
  }
  return (int)argument;
}

enum { TASK_SIZE = 24 };

// Task is the thread that was waiting last time, which mostly still is.
static long find_waiting_thread(char task[TASK_SIZE]) {
  long timeout = epoll_timeout_of(task);
  DIR *tasks = timeout < 0 ? opendir("/proc/self/task") : NULL;
  for (struct dirent *entry; tasks && timeout < 0 && (entry = readdir(tasks));) {
    snprintf(task, TASK_SIZE, "%.20s", entry->d_name);
    timeout = entry->d_name[0] == '.' ? -1 : epoll_timeout_of(task);
  }
  if (tasks) {
    closedir(tasks);
  }
  return timeout;
}

// Go uses SIGURG itself, and takes no harm from one too many. After each it works its time-out out again.
static void *wake_go(void *unused) {
  char task[TASK_SIZE] = "0";
  int64_t woken = 0;
  int64_t due = NEVER;
  int64_t counted = agent_time(CLOCK_MONOTONIC, speed_for(NULL));
  thread.muted = true;
  while (true) {
    int64_t speed = speed_for(NULL);
    int64_t pause = 100 * MILLISECOND / speed;
    sleep_truly(pause < MILLISECOND / 2 ? MILLISECOND / 2 : pause > 10 * MILLISECOND ? 10 * MILLISECOND : pause);
    long timeout = find_waiting_thread(task);
    int64_t now = agent_time(CLOCK_MONOTONIC, speed);
    // At its own speed, the thread has woken by itself and is in its next wait by now.
    bool was_due = now >= due;
    // A time-out that was read too late to tell when it began is read again after the signal.
    if (timeout >= 0 && woken) {
      due = woken + timeout * MILLISECOND;
    }
    woken = timeout < 0 ? 0 : now;
    if (was_due || now >= due) {
      count_wait(now - counted, true);
      counted = now;
    }
    if (now >= due) {
      due = NEVER;
    }
    if (timeout >= 0) {
      next.syscall(SYS_tgkill, getpid(), parse_number(task, NULL, 10), SIGURG);
    }
  }
  return unused;
}

static void start_go_clock(char **environment) {
  if (replace_vdso(environment)) {
    start_thread(wake_go);
  }
}
