// Polls NVML twice a second, and waits between polls in the way that its argument names.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

enum { MILLISECONDS = 500, NANOSECONDS = MILLISECONDS * 1000000, SECOND = 1000000000 };
static const struct timespec period = {0, NANOSECONDS};

static struct timespec deadline(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  long nanoseconds = now.tv_nsec + NANOSECONDS;
  return (struct timespec){now.tv_sec + nanoseconds / SECOND, nanoseconds % SECOND};
}

static void ignore(int signal) { (void)signal; }

// These two are set once, before the clock speeds up.
static void wait_for_timerfd(void) {
  static int timer;
  if (!timer) {
    timer = timerfd_create(CLOCK_MONOTONIC, 0);
    timerfd_settime(timer, 0, &(struct itimerspec){period, period}, NULL);
  }
  uint64_t expiries;
  read(timer, &expiries, sizeof expiries);
}

static void wait_for_alarm(void) {
  if (signal(SIGALRM, ignore) != ignore) {
    struct timeval coarse = {0, MILLISECONDS * 1000};
    setitimer(ITIMER_REAL, &(struct itimerval){coarse, coarse}, NULL);
  }
  pause();
}

// This takes each kind of time-out in turn, so one that stayed slow would hold all back.
static void wait_in_turn(void) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
  static sem_t semaphore;
  static int turn, futex;
  struct timespec by_wall = deadline(CLOCK_REALTIME);
  struct timespec by_monotonic = deadline(CLOCK_MONOTONIC);
  int epoll = epoll_create1(0);
  switch (turn++ % 7) {
  case 0:
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &by_monotonic, NULL);
    break;
  case 1:
    poll(NULL, 0, MILLISECONDS);
    break;
  case 2:
    select(0, NULL, NULL, NULL, &(struct timeval){0, MILLISECONDS * 1000});
    break;
  case 3:
    epoll_wait(epoll, &(struct epoll_event){0}, 1, MILLISECONDS);
    break;
  case 4:
    sem_timedwait(&semaphore, &by_wall);
    break;
  case 5:
    pthread_mutex_lock(&mutex);
    pthread_cond_timedwait(&condition, &mutex, &by_wall);
    pthread_mutex_unlock(&mutex);
    break;
  default:
    syscall(SYS_futex, &futex, FUTEX_WAIT_BITSET_PRIVATE, 0, &by_monotonic, NULL, FUTEX_BITSET_MATCH_ANY);
  }
  close(epoll);
}

// As nvtop does, this goes by the time of day.
static void wait_by_wall_clock(void) {
  struct timespec due = deadline(CLOCK_REALTIME);
  struct timespec now;
  do {
    usleep(20000);
    clock_gettime(CLOCK_REALTIME, &now);
  } while ((now.tv_sec - due.tv_sec) * SECOND + now.tv_nsec < due.tv_nsec);
}

int main(int count, char **arguments) {
  const char *way = arguments[count - 1];
  void *library = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
  void *device;
  ((int (*)(void))dlsym(library, "nvmlInit_v2"))();
  ((int (*)(unsigned, void **))dlsym(library, "nvmlDeviceGetHandleByIndex_v2"))(0, &device);
  int (*utilization)(void *, unsigned *) = dlsym(library, "nvmlDeviceGetUtilizationRates");
  for (unsigned rates[2]; utilization(device, rates) == 0;) {
    if (!strcmp(way, "timerfd")) {
      wait_for_timerfd();
    } else if (!strcmp(way, "alarm")) {
      wait_for_alarm();
    } else if (!strcmp(way, "wall")) {
      wait_by_wall_clock();
    } else {
      wait_in_turn();
    }
  }
}
