#include <cstdlib>

namespace monitor {
static inline __attribute__((always_inline)) char *inlined(int size) { return (char *)malloc(size); }

char *collect(int size) {
  char *block = inlined(size);
  *block = 1;
  return block;
}
} // namespace monitor

static __attribute__((used, noinline)) int hidden(int value) { return 3 * rand() + value; }
