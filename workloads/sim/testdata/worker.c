// worker MIB DUTY [MODE] holds memory on CUDA device 0 and keeps it DUTY percent
// busy. It first prints "ready" and the device's UUID, or the error of the call that failed.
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

int cuInit(unsigned), cuGetErrorName(int, const char **), cuDeviceGet(int *, int), cuDeviceGetUuid_v2(void *, int);
int cuDevicePrimaryCtxRetain(void **, int), cuDevicePrimaryCtxRelease_v2(int), cuCtxSetCurrent(void *);
int cuMemAlloc_v2(uint64_t *, size_t), cuMemFree_v2(uint64_t), cuCtxSynchronize(void);
int cuModuleLoadData(void **, const void *), cuModuleGetFunction(void **, void *, const char *);
int cuLaunchKernel(void *, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, void *, void **, void **);

static void *context, *kernel;

static void must(int status) {
  const char *name;
  if (!status) return;
  cuGetErrorName(status, &name);
  puts(name);
  exit(1);
}

static void hold(size_t mib) {
  int device;
  uint64_t address;
  must(cuInit(0));
  must(cuDeviceGet(&device, 0));
  must(cuDevicePrimaryCtxRetain(&context, device));
  must(cuCtxSetCurrent(context));
  if (mib) must(cuMemAlloc_v2(&address, mib << 20));
}

static void launch(uint64_t ns) { must(cuLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, (void *[]){&ns}, NULL)); }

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
  for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, allocate_and_free, NULL);
  for (int i = 0, status; i < 10; i++) {
    if (!fork()) hold(2), _exit(0);
    if (wait(&status) < 0 || status) exit(1);
  }
  for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
}

static void time_queue(void) {
  long start = milliseconds(CLOCK_MONOTONIC), cpu = milliseconds(CLOCK_PROCESS_CPUTIME_ID);
  for (int i = 0; i < 4; i++) launch(250000000);
  long launched = milliseconds(CLOCK_MONOTONIC);
  must(cuCtxSynchronize());
  printf("%ld %ld %ld\n", launched - start, milliseconds(CLOCK_MONOTONIC) - start, milliseconds(CLOCK_PROCESS_CPUTIME_ID) - cpu);
}

int main(int argc, char **argv) {
  const char *mode = argc > 3 ? argv[3] : "";
  void *module;
  unsigned char uuid[16];
  setlinebuf(stdout);
  hold(atol(argv[1]));
  must(cuModuleLoadData(&module, "any image"));
  must(cuModuleGetFunction(&kernel, module, "spin"));
  must(cuDeviceGetUuid_v2(uuid, 0));

  if (!strcmp(mode, "threads")) fork_among_threads();
  if (!strcmp(mode, "queue")) time_queue();
  if (!strcmp(mode, "release")) must(cuDevicePrimaryCtxRelease_v2(0));
  // A bare clone runs no fork handlers, so the child keeps the socket open.
  if (!strcmp(mode, "clone") && !syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0)) sleep(60), _exit(0);

  printf("ready %02x%02x%02x%02x\n", uuid[0], uuid[1], uuid[2], uuid[3]);
  if (!strcmp(mode, "exit")) return 0;
  // Waiting for no kernel keeps the duty true however late this process is woken.
  struct timespec next;
  clock_gettime(CLOCK_MONOTONIC, &next);
  for (long duty = atol(argv[2]), period = 50000000;;) {
    if (duty) launch(period * duty / 100);
    next.tv_sec += (next.tv_nsec + period) / 1000000000;
    next.tv_nsec = (next.tv_nsec + period) % 1000000000;
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &next, NULL);
  }
}
