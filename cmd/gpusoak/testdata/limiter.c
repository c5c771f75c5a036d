// A library to preload that limits GPU memory, with HAMi-core's habits. The processes of a
// container share a cache file, in which the first freezes LIMIT_MIB. It needs /tmp/vgpulock,
// and prints on both streams. A device's use is kept under CUDA's number for it.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

enum { SLOTS = 64, OUT_OF_MEMORY = 2 };

struct cache {
  size_t limit;
  int used;
  struct {
    int pid, device;
    size_t bytes;
  } slots[SLOTS];
};

static void *real(const char *name) { return dlsym(dlopen("libcuda.so.1", RTLD_LAZY), name); }

__attribute__((constructor)) static void greet(void) {
  printf("limiter loaded with %s\n", getenv("LIMITER_TOKEN"));
  if (access("/tmp/vgpulock", W_OK) != 0) {
    fprintf(stderr, "unified_lock locked\n");
    exit(1);
  }
}

int cuMemAlloc_v2(unsigned long long *address, size_t bytes) {
  int (*allocate)(unsigned long long *, size_t) = real(__func__);
  int (*get_device)(int *) = real("cuCtxGetDevice");
  int device;
  get_device(&device);
  const char *path = getenv("CUDA_DEVICE_MEMORY_SHARED_CACHE");
  int file = open(path ? path : "/tmp/cudevshr.cache", O_RDWR | O_CREAT, 0600);
  struct cache cache = {.limit = (size_t)atoi(getenv("LIMIT_MIB")) << 20};
  if (flock(file, LOCK_EX) != 0 || pread(file, &cache, sizeof cache, 0) < 0) abort();

  size_t total = bytes;
  for (int i = 0; i < cache.used; i++) {
    if (cache.slots[i].device == device && kill(cache.slots[i].pid, 0) == 0) total += cache.slots[i].bytes;
  }
  int status = total > cache.limit ? OUT_OF_MEMORY : allocate(address, bytes);
  fprintf(stderr, "limiter ERROR %d on device %d\n", status, device);
  if (status == 0 && cache.used < SLOTS) {
    cache.slots[cache.used].pid = getpid();
    cache.slots[cache.used].device = device;
    cache.slots[cache.used++].bytes = bytes;
  }
  if (pwrite(file, &cache, sizeof cache, 0) < 0) abort();
  close(file);
  return status;
}
