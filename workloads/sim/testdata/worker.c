// worker MIB DUTY [MODE] holds memory on CUDA device 0 and keeps it DUTY percent busy. It
// prints "ready" and the start of the device's UUID, or the error of the call that failed.
//
// MODE is something to do before "ready", or exit:
//   threads      allocate from several threads, and fork meanwhile
//   synchronize  wait for a second of kernels, and print the real and the CPU milliseconds that took
//   long-kernel  launch a kernel of an hour, which keeps the GPU busy however this process is scheduled
//   look-up      ask what a sharing layer asks, through cuGetProcAddress, and print the answers
//   release      give up the context
//   clone        start a child that keeps the driver's socket open
//   exit         exit after "ready"
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

int cuInit(unsigned);
int cuGetErrorName(int, const char **);
int cuDeviceGet(int *, int);
int cuDeviceGetUuid_v2(void *, int);
int cuDevicePrimaryCtxRetain(void **, int);
int cuDevicePrimaryCtxRelease_v2(int);
int cuCtxSetCurrent(void *);
int cuGetProcAddress(const char *, void **, int, uint64_t);
int cuCtxSynchronize(void);
int cuMemAlloc_v2(uint64_t *, size_t);
int cuMemFree_v2(uint64_t);
int cuModuleLoadData(void **, const void *);
int cuModuleGetFunction(void **, void *, const char *);
int cuLaunchKernel(void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **,
                   void **);

enum { SECOND_NS = 1000000000, PERIOD_NS = 50000000 };

static void *context, *kernel;

static void must(int status) {
  const char *name;
  if (!status) {
    return;
  }
  cuGetErrorName(status, &name);
  puts(name);
  exit(1);
}

static void open_gpu(size_t mib) {
  int device;
  uint64_t address;
  must(cuInit(0));
  must(cuDeviceGet(&device, 0));
  must(cuDevicePrimaryCtxRetain(&context, device));
  must(cuCtxSetCurrent(context));
  if (mib) {
    must(cuMemAlloc_v2(&address, mib << 20));
  }
}

static void launch(uint64_t ns) { must(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&ns}, NULL)); }

static void look_up(void) {
  int (*get_current)(void **), (*get_device)(int *);
  void *current, *unknown;
  int device = -1;
  must(cuGetProcAddress("cuCtxGetCurrent", (void **)&get_current, 12000, 0));
  must(cuGetProcAddress("cuCtxGetDevice", (void **)&get_device, 12000, 0));
  must(get_current(&current));
  must(get_device(&device));
  printf("same %d, device %d, unknown %d\n", current == context, device, cuGetProcAddress("cuNo", &unknown, 12000, 0));
}

static long milliseconds(clockid_t clock) {
  struct timespec t;
  clock_gettime(clock, &t);
  return t.tv_sec * 1000 + t.tv_nsec / 1000000;
}

static void *allocate_and_free(void *unused) {
  must(cuCtxSetCurrent(context));
  for (int i = 0; i < 200; i++) {
    uint64_t address;
    must(cuMemAlloc_v2(&address, 1));
    must(cuMemFree_v2(address));
  }
  return unused;
}

// Forks while other threads are inside the library; each child must get through on its own.
static void fork_among_threads(void) {
  pthread_t threads[4];
  for (int i = 0; i < 4; i++) {
    pthread_create(&threads[i], NULL, allocate_and_free, NULL);
  }
  for (int i = 0; i < 10; i++) {
    if (fork() == 0) {
      open_gpu(2);
      _exit(0);
    }
    int status;
    if (wait(&status) < 0 || status) {
      exit(1);
    }
  }
  for (int i = 0; i < 4; i++) {
    pthread_join(threads[i], NULL);
  }
}

static void time_synchronize(void) {
  long real_start = milliseconds(CLOCK_MONOTONIC);
  long cpu_start = milliseconds(CLOCK_PROCESS_CPUTIME_ID);
  for (int i = 0; i < 4; i++) {
    launch(SECOND_NS / 4);
  }
  must(cuCtxSynchronize());
  printf("%ld %ld\n", milliseconds(CLOCK_MONOTONIC) - real_start, milliseconds(CLOCK_PROCESS_CPUTIME_ID) - cpu_start);
}

// A bare clone runs no fork handlers, so the child keeps the socket open. It lives
// until the test kills its process group, which is longer than any test waits.
static void clone_idle_child(void) {
  if (syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0) == 0) {
    sleep(600);
    _exit(0);
  }
}

// It launches on a fixed schedule and waits for no kernel, so the duty holds however late it is woken.
static void keep_busy(long duty) {
  struct timespec next;
  clock_gettime(CLOCK_MONOTONIC, &next);
  for (;;) {
    if (duty) {
      launch(PERIOD_NS * duty / 100);
    }
    next.tv_sec += (next.tv_nsec + PERIOD_NS) / SECOND_NS;
    next.tv_nsec = (next.tv_nsec + PERIOD_NS) % SECOND_NS;
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
  }
}

int main(int argc, char **argv) {
  const char *mode = argc > 3 ? argv[3] : "";
  void *module;
  unsigned char uuid[16];
  setlinebuf(stdout);
  open_gpu(atol(argv[1]));
  must(cuModuleLoadData(&module, "any image"));
  must(cuModuleGetFunction(&kernel, module, "spin"));
  must(cuDeviceGetUuid_v2(uuid, 0));

  if (!strcmp(mode, "threads")) {
    fork_among_threads();
  }
  if (!strcmp(mode, "synchronize")) {
    time_synchronize();
  }
  if (!strcmp(mode, "long-kernel")) {
    launch(3600ull * SECOND_NS);
  }
  if (!strcmp(mode, "look-up")) {
    look_up();
  }
  if (!strcmp(mode, "release")) {
    must(cuDevicePrimaryCtxRelease_v2(0));
  }
  if (!strcmp(mode, "clone")) {
    clone_idle_child();
  }

  printf("ready %02x%02x%02x%02x\n", uuid[0], uuid[1], uuid[2], uuid[3]);
  if (!strcmp(mode, "exit")) {
    return 0;
  }
  keep_busy(atol(argv[2]));
}
