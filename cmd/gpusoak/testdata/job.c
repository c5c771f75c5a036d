// job MODE: a GPU job. Its child takes 300 MiB and works for a second. Then, by MODE:
//   tidy    the child exits and is waited for
//   litter  the job exits, and the child stays idle
//   pool    both stay, idle
//   fail    as tidy, but the job exits with 7
//   busy    the child never stops working
#include <dlfcn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define CALL(name, ...) \
  if (((int (*)())dlsym(cuda, #name))(__VA_ARGS__)) _exit(1)

static void work(int done, int forever) {
  void *cuda = dlopen("libcuda.so.1", RTLD_NOW), *context, *module, *kernel;
  unsigned long long memory, spin = 10000000;
  void *params[] = {&spin};
  int device;
  if (!cuda) _exit(1);
  CALL(cuInit, 0);
  CALL(cuDeviceGet, &device, 0);
  CALL(cuDevicePrimaryCtxRetain, &context, device);
  CALL(cuCtxSetCurrent, context);
  CALL(cuMemAlloc_v2, &memory, 300UL << 20);
  CALL(cuModuleLoadData, &module, ".entry spin");
  CALL(cuModuleGetFunction, &kernel, module, "spin");
  for (int i = 0; forever || i < 50; i++, usleep(10000)) {
    CALL(cuLaunchKernel, kernel, 1, 1, 1, 32, 1, 1, 0, NULL, params, NULL);
    CALL(cuCtxSynchronize);
  }
  close(done);
}

int main(int argc, char **argv) {
  const char *mode = argc > 1 ? argv[1] : "";
  int stays = !strcmp(mode, "litter") || !strcmp(mode, "pool"), ends[2];
  char byte;
  if (pipe(ends)) return 1;
  if (fork() == 0) {
    work(ends[1], !strcmp(mode, "busy"));
    while (stays) pause();
    return 0;
  }
  close(ends[1]);
  if (read(ends[0], &byte, 1) != 0) return 1;
  if (strcmp(mode, "litter")) wait(NULL);
  return strcmp(mode, "fail") ? 0 : 7;
}
