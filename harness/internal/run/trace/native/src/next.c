// The functions that this library wraps, as the next library in the search order defines them.

// Old headers lack these.
int sem_clockwait(sem_t *, clockid_t, const struct timespec *);
int pthread_cond_clockwait(pthread_cond_t *, pthread_mutex_t *, clockid_t, const struct timespec *);
int epoll_pwait2(int, struct epoll_event *, int, const struct timespec *, const sigset_t *);

#define ALLOCATORS(x) x(malloc) x(calloc) x(realloc) x(free) x(memalign) x(aligned_alloc) x(posix_memalign) x(valloc)
#define MAPPERS(x) x(mmap) x(munmap) x(mremap)
#define CLOCKS(x) x(clock_gettime) x(gettimeofday) x(time)
#define SLEEPS(x) x(nanosleep) x(clock_nanosleep) x(usleep) x(sleep)
#define POLLS(x) x(poll) x(ppoll) x(select) x(pselect) x(epoll_wait) x(epoll_pwait) x(epoll_pwait2)
#define WAITS(x) x(sigtimedwait) x(sem_timedwait) x(sem_clockwait) x(pthread_cond_timedwait) x(pthread_cond_clockwait)
#define TIMERS(x) x(timerfd_settime) x(timer_settime) x(setitimer) x(alarm)
#define WRAPPED(x) ALLOCATORS(x) MAPPERS(x) CLOCKS(x) SLEEPS(x) POLLS(x) WAITS(x) TIMERS(x) x(syscall) x(dlclose)

static struct {
#define DECLARE(name) __typeof__(name) *name;
  WRAPPED(DECLARE)
  __typeof__(timer_gettime) *timer_gettime;
} next;

static _Atomic enum { UNRESOLVED, RESOLVING, RESOLVED } resolution;

// Another library's constructor may call a wrapper before ours has run, but hardly from two threads.
static __attribute__((noinline)) bool resolve(void) {
  if (resolution == RESOLVING) {
    return false;
  }
  resolution = RESOLVING;
#define FIND(name) next.name = dlsym(RTLD_NEXT, #name);
  WRAPPED(FIND)
  // These have an older version, with another meaning, that some glibcs would give.
  next.pthread_cond_timedwait = dlvsym(RTLD_NEXT, "pthread_cond_timedwait", "GLIBC_2.3.2");
  next.timer_settime = dlvsym(RTLD_NEXT, "timer_settime", "GLIBC_2.3.3");
  next.timer_gettime = dlvsym(RTLD_NEXT, "timer_gettime", "GLIBC_2.3.3");
  dlerror();
  resolution = RESOLVED;
  return true;
}

// Reports false only to the allocations that dlsym itself makes.
INLINE bool resolved(void) { return LIKELY(LOAD(resolution) == RESOLVED) || resolve(); }

#define NEXT(name) (resolved(), next.name)

// Gives zeroed memory that no wrapper sees, or NULL.
static void *map_private(size_t size) {
  void *memory = next.mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return memory == MAP_FAILED ? NULL : memory;
}

// Gives the disk's room to a part of the ledger. On a full disk, writing to it would kill the program.
static bool reserve(void *start, size_t size) {
  enum { POPULATE_WRITE = 23 }; // from Linux 5.14; an older kernel says EINVAL
  uintptr_t page = (uintptr_t)start & -(uintptr_t)PAGE;
  return madvise((void *)page, (uintptr_t)start + size - page, POPULATE_WRITE) == 0 || errno != EFAULT;
}

static void sleep_truly(int64_t nanoseconds) {
  struct timespec span = {nanoseconds / SECOND, nanoseconds % SECOND};
  next.nanosleep(&span, NULL);
}
