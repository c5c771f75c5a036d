// Uses every kind of wrapper from several threads, while it forks. The library is compiled into
// it under other names, as the sanitizers wrap the same functions. Each process leaves its ledger
// with KEPT_BYTES for each of its threads, and has made CALLS calls of a made-up NVML in each.
#define WRAPPER(name) traced_##name
#include "../src/preload.c"

#include <assert.h>
#include <sys/wait.h>

enum { THREADS = 4, FORKS = 20, CALLS = 20000, SLOTS_HELD = 3000, KEPT_BYTES = 166 };

// Blocks pass from thread to thread through these.
static void *_Atomic held[SLOTS_HELD];
static int (*poll_gpu)(uintptr_t);
static __thread void *volatile kept;

static int made_up_call(uintptr_t device) { return device; }

// Does what the loader would for a program that binds an NVML function.
static void bind_nvml(void) {
  static struct link_map nvml = {.l_name = "/lib/libnvidia-ml.so.1"};
  static struct link_map preloaded = {.l_name = "/lib/libgpusoak-preload.so"};
  uintptr_t nvml_cookie = (uintptr_t)&nvml;
  uintptr_t preloaded_cookie = (uintptr_t)&preloaded;
  uintptr_t program_cookie = 1;
  la_objopen(&nvml, 0, &nvml_cookie);
  la_objopen(&preloaded, 0, &preloaded_cookie);
  Elf64_Sym symbol = {.st_value = (uintptr_t)made_up_call, .st_info = STT_FUNC};
  audit = (struct audit *)la_symbind64(&symbol, 0, &preloaded_cookie, &preloaded_cookie, NULL, AUDIT_SYMBOL);
  move_calls(&process.ledger->calls, false);
  poll_gpu = (int (*)(uintptr_t))la_symbind64(&symbol, 0, &program_cookie, &nvml_cookie, NULL, "nvmlMadeUp");
}

static void *allocate(unsigned choice) {
  size_t size = 1 + choice % 700;
  void *block = NULL;
  switch (choice % 5) {
  case 0:
    return traced_calloc(2, size);
  case 1:
    return traced_realloc(traced_malloc(size), 3 * size);
  case 2:
    assert(traced_posix_memalign(&block, 64, size) == 0);
    return block;
  case 3:
    traced__ZdlPv(traced__Znwm(size, 0, 0), 0, 0);
    return traced_aligned_alloc(64, 64 * size);
  default:
    return traced_malloc(size);
  }
}

// Each path through the recursion is a site of its own.
static __attribute__((noinline)) void *allocate_from(int depth, unsigned choice) {
  void *volatile block;
  if (depth == 0) {
    block = allocate(choice);
  } else if (choice & 1) {
    block = allocate_from(depth - 1, choice / 2);
  } else {
    block = allocate_from(depth - 1, choice / 2 + 1);
    sched_yield();
  }
  return block;
}

static void map_and_unmap(void) {
  char *pages = traced_mmap(NULL, 4 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  traced_munmap(pages + PAGE, PAGE);
  traced_munmap(traced_mremap(pages + 2 * PAGE, 2 * PAGE, PAGE, 0), PAGE);
  traced_munmap(pages, PAGE);
}

static void use_the_clock(void) {
  timespec before, after;
  traced_clock_gettime(CLOCK_MONOTONIC, &before);
  traced_poll(NULL, 0, 1);
  traced_usleep(1000);
  traced_clock_gettime(CLOCK_MONOTONIC, &after);
  assert(nanoseconds_of(&after) - nanoseconds_of(&before) >= 2 * MILLISECOND);
  int timer = timerfd_create(CLOCK_MONOTONIC, 0);
  assert(traced_timerfd_settime(timer, 0, &(struct itimerspec){{1, 0}, {1, 0}}, NULL) == 0);
  close(timer);
}

// The sanitizers' own allocators hang in a child that was forked while a thread was in them. So under those,
// and only there, the threads stand still for each fork. They do so without ordering each other's accesses.
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
enum { MUST_PAUSE = true };
#else
enum { MUST_PAUSE = false };
#endif
// The first is the number of the fork that is waiting, or zero. The second counts the pauses of all threads so far.
static _Atomic int fork_waiting, pauses;
static _Atomic bool forks_are_done;

static void pause_for_fork(void) {
  int number = LOAD(fork_waiting);
  if (number) {
    atomic_fetch_add_explicit(&pauses, 1, memory_order_relaxed);
  }
  while (number && LOAD(fork_waiting) == number) {
    usleep(100);
  }
}

static pid_t fork_among_threads(int number) {
  fork_waiting = MUST_PAUSE ? number : 0;
  while (MUST_PAUSE && LOAD(pauses) < number * THREADS) {
    usleep(100);
  }
  pid_t child = fork();
  fork_waiting = 0;
  return child;
}

static void *work(void *start) {
  unsigned seed = (uintptr_t)start;
  for (int i = 0; i < CALLS; i++) {
    pause_for_fork();
    assert(poll_gpu(7) == 7);
    traced_free(atomic_exchange(&held[rand_r(&seed) % SLOTS_HELD], allocate_from(i % 4, rand_r(&seed))));
    if (i % 100 == 0) {
      map_and_unmap();
      use_the_clock();
    }
  }
  kept = traced_malloc(KEPT_BYTES);
  return NULL;
}

static void *run_thread(void *start) {
  work(start);
  while (!LOAD(forks_are_done)) {
    pause_for_fork();
    usleep(100);
  }
  return NULL;
}

static void free_held(void) {
  for (int i = 0; i < SLOTS_HELD; i++) {
    traced_free(held[i]);
  }
}

// A child frees its parent's blocks, which its own ledger never had.
static void run_child(void) {
  work(NULL);
  free_held();
  _exit(0);
}

int main(void) {
  bind_nvml();
  pthread_t threads[THREADS];
  for (uintptr_t i = 0; i < THREADS; i++) {
    pthread_create(&threads[i], NULL, run_thread, (void *)i);
  }
  for (int i = 0; i < FORKS; i++) {
    if (fork_among_threads(i + 1) == 0) {
      run_child();
    }
    usleep(10000);
  }
  forks_are_done = true;
  for (int status; wait(&status) > 0;) {
    assert(status == 0);
  }
  for (int i = 0; i < THREADS; i++) {
    pthread_join(threads[i], NULL);
  }
  free_held();
}
