// Fills its ledger with "blocks" or with "sites", and then waits.
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// Each path through the recursion is a stack of its own.
static void branch(int depth) {
  if (depth == 0) {
    free(malloc(1));
    return;
  }
  branch(depth - 1);
  branch(depth - 1);
}

int main(int count, char **arguments) {
  if (!strcmp(arguments[count - 1], "sites")) {
    branch(17);
  } else {
    for (int i = 0; i < 6000000 && malloc(1); i++) {
    }
  }
  pause();
}
