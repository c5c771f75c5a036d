// Allocates and frees as fast as it can, from several depths of stack, and keeps 10,000 blocks live.
// Usage: churn MILLIONS THREADS.
#include <pthread.h>
#include <stdlib.h>

enum { LIVE = 10000 };
static long allocations;

#define LAYER(name, inner)                                                         \
  static __attribute__((noinline)) char *name(unsigned random) {                   \
    char *block = random & 3 ? inner(random >> 2) : malloc(16 + random / 4 % 500); \
    *(volatile char *)block = 1;                                                   \
    return block;                                                                  \
  }
static char *format(unsigned random) { return calloc(1, 16 + random % 500); }
LAYER(label, format)
LAYER(metric, label)
LAYER(process, metric)
LAYER(device, process)
LAYER(node, device)
LAYER(collect, node)

static void *churn(void *unused) {
  char **live = calloc(LIVE, sizeof *live);
  unsigned long random = 1;
  for (long i = 0; i < allocations; i++) {
    random = random * 6364136223846793005 + 1442695040888963407;
    char **slot = &live[(random >> 20) % LIVE];
    free(*slot);
    *slot = collect(random >> 32);
  }
  return unused;
}

int main(int count, char **arguments) {
  int threads = atoi(arguments[2]);
  allocations = atol(arguments[1]) * 1000000 / threads;
  pthread_t others[threads];
  for (int i = 1; i < threads; i++) {
    pthread_create(&others[i], NULL, churn, NULL);
  }
  churn(NULL);
  for (int i = 1; i < threads; i++) {
    pthread_join(others[i], NULL);
  }
}
