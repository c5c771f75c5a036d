// The connection to the model. Each library includes this once, and so has a
// connection of its own. The other end of the format is ../../server/wire.go.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

#define SOCKET_NAME "driver.sock"
enum { MAX_DEVICES = 16, MAX_TEXT = 4096, UNREACHABLE = -1 };

struct request { char op[24]; uint64_t arg[3], text_size; };
struct reply { int32_t status; uint32_t effect; uint64_t value, data_size; };

struct call {
  const char *op;
  uint64_t arg[3];
  const char *text;
  void *out; // receives the reply's data, which must fit in out_size
  size_t out_size;
  struct reply reply;
};

static pthread_mutex_t link_lock = PTHREAD_MUTEX_INITIALIZER;
static int link_fd = -1;
static char link_dir[PATH_MAX];

static void hang_up(void) {
  if (link_fd >= 0) close(link_fd);
  link_fd = -1;
}

static void lock_link(void) { pthread_mutex_lock(&link_lock); }
static void unlock_link(void) { pthread_mutex_unlock(&link_lock); }

// A child that kept the connection would speak in its parent's name.
static void in_forked_child(void) {
  hang_up();
  unlock_link();
}

// The path is resolved at load, before the program can change directory.
__attribute__((constructor)) static void locate(void) {
  Dl_info self;
  if (dladdr(&link_fd, &self) && realpath(self.dli_fname, link_dir)) *strrchr(link_dir, '/') = 0;
  pthread_atfork(lock_link, unlock_link, in_forked_child);
}

static int transfer(void *buffer, size_t size, int sending) {
  for (char *at = buffer; size > 0;) {
    ssize_t n = sending ? send(link_fd, at, size, MSG_NOSIGNAL) : recv(link_fd, at, size, 0);
    if (n < 0 && errno == EINTR) continue;
    if (n <= 0) return 0;
    at += n;
    size -= n;
  }
  return 1;
}

static int exchange(struct call *c) {
  struct request r = {.text_size = c->text ? strnlen(c->text, MAX_TEXT) : 0};
  strncpy(r.op, c->op, sizeof r.op - 1);
  memcpy(r.arg, c->arg, sizeof r.arg);
  return transfer(&r, sizeof r, 1) && transfer((void *)c->text, r.text_size, 1) &&
         transfer(&c->reply, sizeof c->reply, 0) && c->reply.data_size <= c->out_size &&
         transfer(c->out, c->reply.data_size, 0);
}

static int dial(void) {
  struct sockaddr_un to = {.sun_family = AF_UNIX};
  int dir = -1, failed;
  // A socket address holds 108 bytes; a deeper directory is reached through a descriptor.
  if (snprintf(to.sun_path, sizeof to.sun_path, "%s/" SOCKET_NAME, link_dir) >= (int)sizeof to.sun_path) {
    dir = open(link_dir, O_PATH | O_CLOEXEC);
    snprintf(to.sun_path, sizeof to.sun_path, "/proc/self/fd/%d/" SOCKET_NAME, dir);
  }
  link_fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  do failed = connect(link_fd, (struct sockaddr *)&to, sizeof to);
  while (failed && errno == EINTR);
  if (dir >= 0) close(dir);
  if (failed) return 0;

  // The model may not inspect another user's process, so each introduces itself.
  struct stat ns;
  struct call hello = {"hello", {getpid(), stat("/proc/self/ns/pid", &ns) ? 0 : ns.st_ino}};
  return exchange(&hello);
}

// Returns the model's status, or UNREACHABLE. The model never blocks: callers
// do their waiting after this returns, so that other threads can go on.
static int forward(struct call *c) {
  int cancel;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel);
  lock_link();
  if (!((link_fd >= 0 || dial()) && exchange(c))) {
    hang_up();
    c->reply = (struct reply){.status = UNREACHABLE};
  }
  unlock_link();
  pthread_setcancelstate(cancel, NULL);
  return c->reply.status;
}

static uint64_t now_ns(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * 1000000000ull + t.tv_nsec;
}

static void sleep_until(uint64_t ns) {
  struct timespec t = {ns / 1000000000, ns % 1000000000};
  while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &t, NULL) == EINTR) {}
}

// Handles are addresses in a static array: Go callers keep them in pointers,
// and Go's runtime aborts on a pointer that is a small integer.
static char handles[MAX_DEVICES];
static uint64_t handle_index(const void *handle) { return (uintptr_t)handle - (uintptr_t)handles; }
