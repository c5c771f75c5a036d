// subject MODE...: a program to watch. Ten times a second it does what each MODE says.
// "fork" moves the modes after it into a child, and "daemon" into an orphan. First,
// "brood" starts 300 idle children, "nobody" gives up root, and "stubborn" ignores SIGTERM.
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void *idle(void *unused) {
  for (;;) pause();
  return unused;
}

static void touch(size_t bytes) { memset(malloc(bytes), 1, bytes); }

static void act(const char *mode) {
  pthread_t thread;
  if (!strcmp(mode, "memory")) touch(64 << 10);
  if (!strcmp(mode, "gorge")) touch(4 << 20);
  if (!strcmp(mode, "asleep")) idle(NULL);
  if (!strcmp(mode, "wander")) {
    static char pages[16 << 12] __attribute__((aligned(4096)));
    madvise(pages, sizeof pages, MADV_DONTNEED);
    memset(pages, 1, rand() % sizeof pages);
  }
  if (!strcmp(mode, "flood"))
    for (int i = 0; i < 5000; i++) printf("%099d\n", i);
  if (!strcmp(mode, "fds")) open("/dev/null", O_RDONLY);
  if (!strcmp(mode, "threads")) pthread_create(&thread, NULL, idle, NULL);
  if (!strcmp(mode, "zombies") && fork() == 0) _exit(0);
  if (!strcmp(mode, "sawtooth")) {
    char *block = mmap(NULL, 8 << 20, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memset(block, 1, 8 << 20);
    usleep(30000);
    munmap(block, 8 << 20);
  }
  // Neighbours differ in protection, so the kernel cannot merge them. None is touched, so memory stays flat.
  if (!strcmp(mode, "mappings"))
    for (int i = 0; i < 32; i++) mmap(NULL, 4096, i % 2 ? PROT_READ : PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (!strcmp(mode, "terminal") && !isatty(STDOUT_FILENO)) {
    puts("this needs a terminal");
    exit(9);
  }
}

int main(int argc, char **argv) {
  int first = 1;
  srand(getpid());
  for (; first < argc; first++) {
    if (!strcmp(argv[first], "daemon")) {
      if (fork()) return 0;
      setsid();
    } else if (!strcmp(argv[first], "fork")) {
      if (fork()) idle(NULL);
    } else if (!strcmp(argv[first], "brood")) {
      for (int i = 0; i < 300; i++)
        if (!fork()) idle(NULL);
    } else if (!strcmp(argv[first], "nobody")) {
      if (setuid(65534)) return 8;
    } else if (!strcmp(argv[first], "stubborn")) {
      signal(SIGTERM, SIG_IGN);
    } else {
      break;
    }
  }
  for (;; usleep(100000))
    for (int i = first; i < argc; i++) act(argv[i]);
}
