// awkward MODE [PATH]: programs whose resident memory alone gives the wrong verdict.
// Most act ten times a second. Those that write files take a path to begin their names with.
#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { BLOCK = 128 << 10, MIB = 1 << 20, FOREVER = 1 << 30 };
#define EACH_TICK(count) for (int tick = 0; tick < (count); tick++, usleep(100000))

static char **arguments;
static char zeros[BLOCK];

static void idle(void) {
  for (;;) pause();
}

static char *map(size_t bytes, int flags, int fd) { return mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, fd, 0); }
static void keep(size_t bytes) { map(bytes, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1); }
static void leak(int ticks) { EACH_TICK(ticks) keep(BLOCK); }

static int open_file(int number, int flags) {
  char name[4096];
  snprintf(name, sizeof name, "%s%d", arguments[2], number);
  return open(name, O_RDWR | O_CREAT | flags, 0600);
}

static void append(int fd, size_t bytes) {
  if (write(fd, zeros, bytes) < 0) exit(3);
}

static void limit(int resource, rlim_t most) { setrlimit(resource, &(struct rlimit){most, most}); }

static void in_children(void (*life)(void)) {
  for (;; wait(NULL))
    if (fork() == 0) {
      life();
      _exit(0);
    }
}

// Growth outside the resident set

static void memfd(void) {
  int fd = memfd_create("spool", 0);
  EACH_TICK(FOREVER) append(fd, BLOCK);
}

static void closed_files(void) {
  EACH_TICK(FOREVER) {
    int fd = open_file(tick, 0);
    append(fd, BLOCK);
    close(fd);
  }
}

static void unmapped_files(void) {
  EACH_TICK(FOREVER) {
    int fd = open_file(tick, 0);
    if (ftruncate(fd, BLOCK)) exit(3);
    char *block = map(BLOCK, MAP_SHARED, fd);
    close(fd);
    memset(block, 1, BLOCK);
    munmap(block, BLOCK);
  }
}

// The segments go with the process, as one of their pages stays mapped.
static void segments(void) {
  EACH_TICK(FOREVER) {
    int id = shmget(IPC_PRIVATE, BLOCK, 0600);
    char *block = shmat(id, NULL, 0);
    shmctl(id, IPC_RMID, NULL);
    memset(block, 1, BLOCK);
    munmap(block + 4096, BLOCK - 4096);
  }
}

static void dropped_pages(void) {
  char *pages = map(256 * MIB, MAP_SHARED | MAP_ANONYMOUS, -1);
  EACH_TICK(256 * MIB / BLOCK) {
    memset(pages + (size_t)tick * BLOCK, 1, BLOCK);
    madvise(pages + (size_t)tick * BLOCK, BLOCK, MADV_DONTNEED);
  }
}

static void sockets(void) {
  static int pairs[400][2];
  for (int i = 0; i < 400; i++) socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, pairs[i]);
  EACH_TICK(400) append(pairs[tick][0], BLOCK);
}

static void log_file(void) {
  int fd = open_file(1, O_APPEND);
  EACH_TICK(FOREVER) append(fd, 616);
}

static void reopened_log(void) {
  EACH_TICK(FOREVER) {
    int fd = open_file(1, O_APPEND);
    append(fd, 616);
    close(fd);
  }
}

// Coming back to a page makes it active, and so part of a container's working set.
static void reread_log(void) {
  static char block[BLOCK];
  int fd = open_file(1, O_APPEND);
  EACH_TICK(FOREVER) {
    append(fd, BLOCK);
    for (int back = 0; back < 8 && back <= tick; back += 2)
      if (pread(fd, block, BLOCK, (off_t)(tick - back) * BLOCK) < 0) exit(3);
  }
}

// Growth that something cuts short

static void killed_life(void) {
  leak(20);
  raise(SIGKILL);
}

static void killed_child(void) {
  keep(30 * MIB);
  in_children(killed_life);
}

static void exec_again(void) {
  leak(30);
  execv(arguments[0], arguments);
}

// Each generation hands its memory to the next, and exits with 0.
static void relay(void) {
  for (;;) {
    leak(20);
    if (fork()) exit(0);
  }
}

static void descriptor_ceiling(void) {
  limit(RLIMIT_NOFILE, 64);
  while (open("/dev/null", O_RDONLY) >= 0) usleep(10000);
}

static void address_ceiling(void) {
  limit(RLIMIT_AS, 32 * MIB);
  EACH_TICK(FOREVER) keep(2 * MIB);
}

static void fill(void) {
  int fd = open_file(1, 0);
  while (write(fd, zeros, BLOCK) > 0) continue;
  close(fd);
}

static void large(void) { keep(100 * MIB); }

static void peak(void) {
  sleep(1);
  munmap(map(100 * MIB, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1), 100 * MIB);
}

static void crash(void) {
  limit(RLIMIT_CORE, 0);
  sleep(2);
  raise(SIGSEGV);
}

// Its orphans end after a minute.
static void escape(void) {
  EACH_TICK(FOREVER) {
    if (tick % 5) continue;
    if (fork() == 0) {
      setsid();
      if (fork() == 0) execlp("sleep", "sleep", "60", NULL);
      _exit(0);
    }
    wait(NULL);
  }
}

static void zombies(void) {
  for (int i = 0; i < 800; i++)
    if (fork() == 0) _exit(0);
}

// Healthy

static void mapped_log(void) {
  int fd = open_file(1, 0);
  if (ftruncate(fd, 256 * MIB)) exit(3);
  char *log = map(256 * MIB, MAP_SHARED, fd);
  EACH_TICK(256 * MIB / BLOCK) memset(log + (size_t)tick * BLOCK, 1, BLOCK);
}

static void shared_cache(void) {
  volatile char *cache = map(64 * MIB, MAP_SHARED | MAP_ANONYMOUS | MAP_POPULATE, -1);
  for (int i = 0; i < 3; i++)
    if (fork() == 0) {
      EACH_TICK(64 * MIB / BLOCK)
      for (int page = 0; page < BLOCK; page += 4096) (void)cache[tick * BLOCK + page];
      idle();
    }
}

static void forks(void) {
  keep(40 * MIB);
  for (int i = 0; i < 4; i++)
    if (fork() == 0) idle();
}

static void helper_life(void) { leak(20); }
static void helper(void) { in_children(helper_life); }

#define MODE(name) {#name, name}

static const struct {
  const char *name;
  void (*run)(void);
} modes[] = {
    MODE(memfd),        MODE(closed_files), MODE(unmapped_files), MODE(segments),
    MODE(sockets),      MODE(log_file),     MODE(reopened_log),   MODE(reread_log),
    MODE(killed_child), MODE(exec_again),   MODE(relay),          MODE(descriptor_ceiling),
    MODE(large),        MODE(peak),         MODE(crash),          MODE(address_ceiling),
    MODE(escape),       MODE(zombies),      MODE(mapped_log),     MODE(shared_cache),
    MODE(forks),        MODE(helper),       MODE(dropped_pages),  MODE(fill),
};

int main(int argc, char **argv) {
  arguments = argv;
  for (size_t i = 0; argc > 1 && i < sizeof modes / sizeof *modes; i++)
    if (!strcmp(argv[1], modes[i].name)) {
      modes[i].run();
      idle();
    }
  return 2;
}
