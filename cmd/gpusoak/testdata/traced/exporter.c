// A small GPU monitor that makes much garbage. Usage: exporter MODE MILLISECONDS [RING]
// In each poll, the mode "leak" loses 166 bytes, "ring" keeps the last RING such samples, and "clean" keeps none.
// "mmap" loses a page, and "raw" 256 KiB that it maps without libc. "fork" leaks in a child.
// "reload" is clean, and opens and closes a library.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef OWN_MALLOC
void *__libc_malloc(size_t);
void *malloc(size_t size) { return __libc_malloc(size); }
#endif

static void *volatile last;

static void *xmalloc(size_t size) { return memset(malloc(size), 1, size); }

// Holds up to some MiB at a time, in blocks of any size.
static void *make_garbage(void *unused) {
  static void *held[200];
  for (unsigned seed = 1;; usleep(rand_r(&seed) % 400000)) {
    int count = rand_r(&seed) % 200;
    for (int i = 0; i < 200; i++) {
      free(held[i]);
      held[i] = i < count ? xmalloc(1 + rand_r(&seed) % 30000) : NULL;
    }
  }
  return unused;
}

static void poll_gpu(void) {
  static void *library, *device;
  static int (*utilization)(void *, unsigned *);
  if (!library && (library = dlopen("libnvidia-ml.so.1", RTLD_LAZY))) {
    ((int (*)(void))dlsym(library, "nvmlInit_v2"))();
    ((int (*)(unsigned, void **))dlsym(library, "nvmlDeviceGetHandleByIndex_v2"))(0, &device);
    utilization = dlsym(library, "nvmlDeviceGetUtilizationRates");
  }
  if (library) {
    static int (*processes)(void *, unsigned *, void *);
    processes = processes ? processes : dlsym(library, "nvmlDeviceGetComputeRunningProcesses_v2");
    unsigned rates[2];
    unsigned count = 0;
    utilization(device, rates);
    processes(device, &count, NULL); // the NVML call
  }
}

static __attribute__((noinline)) void *take_sample(void) {
  last = xmalloc(166); // the sample
  return last;
}

int main(int count, char **arguments) {
  const char *mode = arguments[1];
  int slots = count > 3 ? atoi(arguments[3]) : 1;
  void **ring = calloc(slots, sizeof *ring);
  int leaks = !strcmp(mode, "leak") || (!strcmp(mode, "fork") && fork() == 0);
  pthread_t thread;
  pthread_create(&thread, NULL, make_garbage, NULL);
  for (long poll = 0;; poll++) {
#ifndef WITHOUT_NVML
    poll_gpu();
#endif
    if (!leaks) {
      free(ring[poll % slots]);
    }
    ring[poll % slots] = take_sample();
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;
    if (!strcmp(mode, "mmap")) {
      char *pages = mmap(NULL, 3 * 4096, PROT_READ | PROT_WRITE, flags, -1, 0); // the mapping
      munmap(pages, 4096);
      munmap(pages + 2 * 4096, 4096);
    } else if (!strcmp(mode, "raw")) {
      syscall(SYS_mmap, NULL, 256 << 10, PROT_READ | PROT_WRITE, flags, -1, 0);
    } else if (!strcmp(mode, "reload")) {
      dlclose(dlopen("libm.so.6", RTLD_NOW));
    }
    usleep(1000 * atoi(arguments[2]));
  }
}
