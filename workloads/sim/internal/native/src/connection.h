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
enum { MAX_DEVICES = 16, MAX_ARGS = 6, MAX_TEXT = 4096, MAX_TEXT_ARGUMENT = 128, UNREACHABLE = -1 };

// On the socket, text_size bytes of text follow a request.
struct request {
  char op[64];
  uint64_t arg[MAX_ARGS];
  uint64_t text_size;
};

// What a reply tells the library to do. Until it finishes a call, the model may read and write the caller's memory.
enum { FINISH, READ_BYTES, READ_TEXT, WRITE_BYTES, FINISH_UNMODELLED };

// On the socket, data_size bytes follow a reply; or, if it asks to read, go back to the model.
struct reply {
  uint32_t step;
  int32_t status;  // the result code of NVML or CUDA
  uint32_t effect; // what a fault does to this process
  uint32_t padding;
  uint64_t value; // an address, or something for the library's own use
  uint64_t data_size;
};

// One request to the model, and its reply.
struct call {
  const char *op;
  uint64_t arg[MAX_ARGS];
  const char *text; // may be NULL
  void *out;        // receives the reply's data, which must fit in out_size
  size_t out_size;
  struct reply reply;
};

static pthread_mutex_t connection_lock = PTHREAD_MUTEX_INITIALIZER;
static int connection_fd = -1;
static char library_dir[PATH_MAX];

// Handles are addresses in a static array: Go callers keep them in pointers,
// and Go's runtime aborts on a pointer that is a small integer.
static char handles[MAX_DEVICES];

// Returns MAX_DEVICES or more for a pointer that is not a handle.
static uint64_t handle_index(const void *handle) { return (uintptr_t)handle - (uintptr_t)handles; }

static void disconnect(void) {
  if (connection_fd >= 0) {
    close(connection_fd);
  }
  connection_fd = -1;
}

static void lock_connection(void) { pthread_mutex_lock(&connection_lock); }
static void unlock_connection(void) { pthread_mutex_unlock(&connection_lock); }

// A forked child drops the connection, or the model would take its calls for its parent's.
static void in_forked_child(void) {
  disconnect();
  unlock_connection();
}

// The library's directory is resolved at load, before the program can change its working directory.
__attribute__((constructor)) static void on_load(void) {
  Dl_info self;
  if (dladdr(&connection_fd, &self) && realpath(self.dli_fname, library_dir)) {
    *strrchr(library_dir, '/') = 0;
  }
  pthread_atfork(lock_connection, unlock_connection, in_forked_child);
}

enum direction { RECEIVE, SEND };

// Sends or receives the whole buffer. Returns 0 on failure.
static int transfer(enum direction direction, void *buffer, size_t size) {
  char *at = buffer;
  while (size > 0) {
    ssize_t n = direction == SEND ? send(connection_fd, at, size, MSG_NOSIGNAL) : recv(connection_fd, at, size, 0);
    if (n < 0 && errno == EINTR) {
      continue;
    }
    if (n <= 0) {
      return 0;
    }
    at += n;
    size -= n;
  }
  return 1;
}

// Reads or writes the caller's memory for the model. Returns 0 on failure.
static int access_memory(const struct reply *order) {
  void *address = (void *)(uintptr_t)order->value;
  if (order->step != READ_TEXT) {
    return transfer(order->step == READ_BYTES ? SEND : RECEIVE, address, order->data_size);
  }
  char text[MAX_TEXT_ARGUMENT] = {0};
  memcpy(text, address, strnlen(address, sizeof text));
  return transfer(SEND, text, sizeof text);
}

// Sends a call's request and receives its reply. Returns 0 on failure.
static int exchange(struct call *c) {
  struct request r = {.text_size = c->text ? strnlen(c->text, MAX_TEXT) : 0};
  strncpy(r.op, c->op, sizeof r.op - 1);
  memcpy(r.arg, c->arg, sizeof r.arg);
  if (!transfer(SEND, &r, sizeof r) || !transfer(SEND, (void *)c->text, r.text_size)) {
    return 0;
  }
  while (transfer(RECEIVE, &c->reply, sizeof c->reply)) {
    if (c->reply.step == FINISH || c->reply.step == FINISH_UNMODELLED) {
      return c->reply.data_size <= c->out_size && transfer(RECEIVE, c->out, c->reply.data_size);
    }
    if (!access_memory(&c->reply)) {
      return 0;
    }
  }
  return 0;
}

// Connects to the model. Returns 0 on failure.
static int connect_to_model(void) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  int dir = -1;
  int length = snprintf(address.sun_path, sizeof address.sun_path, "%s/" SOCKET_NAME, library_dir);
  // A socket address holds 108 bytes; a deeper directory is reached through a descriptor.
  if (length >= (int)sizeof address.sun_path) {
    dir = open(library_dir, O_PATH | O_CLOEXEC);
    snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/" SOCKET_NAME, dir);
  }
  connection_fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  int failed;
  do {
    failed = connect(connection_fd, (struct sockaddr *)&address, sizeof address);
  } while (failed && errno == EINTR);
  if (dir >= 0) {
    close(dir);
  }
  if (failed) {
    return 0;
  }

  // The model may not inspect another user's process, so each process sends its own PID and PID namespace.
  struct stat pid_namespace;
  uint64_t inode = stat("/proc/self/ns/pid", &pid_namespace) == 0 ? pid_namespace.st_ino : 0;
  struct call hello = {"hello", {getpid(), inode, (uintptr_t)handles}};
  return exchange(&hello);
}

// Makes a call to the model, and returns its status or UNREACHABLE. The model never blocks:
// callers do their waiting after this returns, so that other threads can go on.
static int forward(struct call *c) {
  int cancel_state;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
  lock_connection();
  int connected = connection_fd >= 0 || connect_to_model();
  if (!connected || !exchange(c)) {
    disconnect();
    c->reply = (struct reply){.status = UNREACHABLE};
  }
  unlock_connection();
  pthread_setcancelstate(cancel_state, NULL);
  return c->reply.status;
}

static uint64_t now_ns(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * 1000000000ull + t.tv_nsec;
}

static void sleep_until(uint64_t ns) {
  struct timespec t = {ns / 1000000000, ns % 1000000000};
  while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &t, NULL) == EINTR) {
  }
}
