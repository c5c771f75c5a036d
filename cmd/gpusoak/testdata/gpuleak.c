// gpuleak: takes 8 MiB more of the first GPU every tenth of a second, and frees none.
#include <dlfcn.h>
#include <unistd.h>

#define CALL(name, ...) \
  if (((int (*)())dlsym(cuda, #name))(__VA_ARGS__)) return 1

int main(void) {
  void *cuda = dlopen("libcuda.so.1", RTLD_NOW), *context;
  unsigned long long memory;
  if (!cuda) return 1;
  CALL(cuInit, 0);
  CALL(cuDevicePrimaryCtxRetain, &context, 0);
  CALL(cuCtxSetCurrent, context);
  for (;; usleep(100000)) {
    CALL(cuMemAlloc_v2, &memory, 8UL << 20);
  }
}
