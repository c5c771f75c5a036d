// The wrappers of the calls that sleep, or wait with a time-out.

static int sleep_on(clockid_t clock, int flags, const timespec *time, timespec *left, int64_t speed) {
  bool is_absolute = flags & TIMER_ABSTIME;
  struct timeout timeout = is_absolute ? at_deadline(clock, time, speed) : after_span(time, speed);
  int error = NEXT(clock_nanosleep)(clock, flags, for_kernel(&timeout), left);
  count_wait(timeout.asked, error == 0);
  if (error == EINTR && left && !is_absolute && speed > 1) {
    *left = timespec_of(nanoseconds_of(left) * speed);
  }
  return error;
}

static int sleep_for(const timespec *span, timespec *left, int64_t speed) {
  int error = sleep_on(CLOCK_MONOTONIC, 0, span, left, speed);
  if (error) {
    errno = error;
  }
  return error ? -1 : 0;
}

EXPORT int WRAPPER(clock_nanosleep)(clockid_t clock, int flags, const timespec *time, timespec *left) {
  return sleep_on(clock, flags, time, left, SPEED);
}

EXPORT int WRAPPER(nanosleep)(const timespec *span, timespec *left) { return sleep_for(span, left, SPEED); }

// C11's, which gives -1 when it is interrupted, and -2 for any other error.
EXPORT int WRAPPER(thrd_sleep)(const timespec *span, timespec *left) {
  int error = sleep_on(CLOCK_MONOTONIC, 0, span, left, SPEED);
  return error == 0 ? 0 : error == EINTR ? -1 : -2;
}

EXPORT int WRAPPER(usleep)(useconds_t microseconds) {
  timespec span = timespec_of((int64_t)microseconds * 1000);
  return sleep_for(&span, NULL, SPEED);
}

EXPORT unsigned WRAPPER(sleep)(unsigned seconds) {
  timespec span = {seconds, 0};
  return sleep_for(&span, &span, SPEED) == 0 ? 0 : span.tv_sec;
}

static int poll_for(struct pollfd *files, nfds_t count, const timespec *span, const sigset_t *mask, int64_t speed) {
  struct timeout timeout = after_span(span, speed);
  int ready = NEXT(ppoll)(files, count, for_kernel(&timeout), mask);
  count_wait(timeout.asked, ready == 0);
  return ready;
}

static int poll_for_milliseconds(struct pollfd *files, nfds_t count, int milliseconds, int64_t speed) {
  if (!speed || milliseconds <= 0) {
    return NEXT(poll)(files, count, milliseconds);
  }
  timespec span = timespec_of(milliseconds * MILLISECOND);
  return poll_for(files, count, &span, NULL, speed);
}

EXPORT int WRAPPER(poll)(struct pollfd *files, nfds_t count, int milliseconds) {
  return poll_for_milliseconds(files, count, milliseconds, SPEED);
}

EXPORT int WRAPPER(ppoll)(struct pollfd *files, nfds_t count, const timespec *span, const sigset_t *mask) {
  return poll_for(files, count, span, mask, SPEED);
}

// A program that was built with _FORTIFY_SOURCE calls these two. They also get the size of the array.
EXPORT int WRAPPER(__poll_chk)(struct pollfd *files, nfds_t count, int milliseconds) {
  return poll_for_milliseconds(files, count, milliseconds, SPEED);
}

EXPORT int WRAPPER(__ppoll_chk)(struct pollfd *files, nfds_t count, const timespec *span, const sigset_t *mask) {
  return poll_for(files, count, span, mask, SPEED);
}

EXPORT int WRAPPER(select)(int count, fd_set *reading, fd_set *writing, fd_set *failing, struct timeval *span) {
  int64_t speed = SPEED;
  if (!speed || !span || span->tv_sec < 0 || span->tv_usec < 0) {
    return NEXT(select)(count, reading, writing, failing, span);
  }
  int64_t asked = nanoseconds_of_timeval(span);
  struct timeval left = timeval_of(shorten(asked, speed));
  int ready = NEXT(select)(count, reading, writing, failing, &left);
  count_wait(asked, ready == 0);
  *span = timeval_of(nanoseconds_of_timeval(&left) * speed);
  return ready;
}

EXPORT int WRAPPER(pselect)(int count, fd_set *reading, fd_set *writing, fd_set *failing, const timespec *span,
                            const sigset_t *mask) {
  struct timeout timeout = after_span(span, SPEED);
  int ready = NEXT(pselect)(count, reading, writing, failing, for_kernel(&timeout), mask);
  count_wait(timeout.asked, ready == 0);
  return ready;
}

static int wait_for_events(int epoll, struct epoll_event *events, int most, int milliseconds, const sigset_t *mask,
                           int64_t speed) {
  if (!speed || milliseconds <= 0) {
    return NEXT(epoll_pwait)(epoll, events, most, milliseconds, mask);
  }
  int ready = NEXT(epoll_pwait)(epoll, events, most, shorten(milliseconds, speed), mask);
  count_wait(milliseconds * MILLISECOND, ready == 0);
  return ready;
}

EXPORT int WRAPPER(epoll_wait)(int epoll, struct epoll_event *events, int most, int milliseconds) {
  return wait_for_events(epoll, events, most, milliseconds, NULL, SPEED);
}

EXPORT int WRAPPER(epoll_pwait)(int epoll, struct epoll_event *events, int most, int milliseconds,
                                const sigset_t *mask) {
  return wait_for_events(epoll, events, most, milliseconds, mask, SPEED);
}

// A program that probes for this or one of the clockwaits finds it here, even if its libc lacks it.
EXPORT int WRAPPER(epoll_pwait2)(int epoll, struct epoll_event *events, int most, const timespec *span,
                                 const sigset_t *mask) {
  if (!NEXT(epoll_pwait2)) {
    errno = ENOSYS;
    return -1;
  }
  struct timeout timeout = after_span(span, SPEED);
  int ready = next.epoll_pwait2(epoll, events, most, for_kernel(&timeout), mask);
  count_wait(timeout.asked, ready == 0);
  return ready;
}

EXPORT int WRAPPER(sigtimedwait)(const sigset_t *signals, siginfo_t *info, const timespec *span) {
  struct timeout timeout = after_span(span, SPEED);
  int signal = NEXT(sigtimedwait)(signals, info, for_kernel(&timeout));
  count_wait(timeout.asked, signal < 0 && errno == EAGAIN);
  return signal;
}

EXPORT int WRAPPER(sem_timedwait)(sem_t *semaphore, const timespec *deadline) {
  struct timeout timeout = at_deadline(CLOCK_REALTIME, deadline, SPEED);
  int status = NEXT(sem_timedwait)(semaphore, for_kernel(&timeout));
  count_wait(timeout.asked, status < 0 && errno == ETIMEDOUT);
  return status;
}

EXPORT int WRAPPER(sem_clockwait)(sem_t *semaphore, clockid_t clock, const timespec *deadline) {
  if (!NEXT(sem_clockwait)) {
    errno = ENOSYS;
    return -1;
  }
  struct timeout timeout = at_deadline(clock, deadline, SPEED);
  int status = next.sem_clockwait(semaphore, clock, for_kernel(&timeout));
  count_wait(timeout.asked, status < 0 && errno == ETIMEDOUT);
  return status;
}

// A shorter wait for a condition is a lock's, such as Python's 5 ms for the interpreter, and no timer.
static void count_condition_wait(int64_t asked, int error) {
  count_wait(asked, error == ETIMEDOUT && asked >= 10 * MILLISECOND);
}

EXPORT int WRAPPER(pthread_cond_timedwait)(pthread_cond_t *condition, pthread_mutex_t *mutex,
                                           const timespec *deadline) {
  int64_t speed = SPEED;
  struct timeout timeout = at_deadline(clock_of(deadline, speed), deadline, speed);
  int error = NEXT(pthread_cond_timedwait)(condition, mutex, for_kernel(&timeout));
  count_condition_wait(timeout.asked, error);
  return error;
}

EXPORT int WRAPPER(pthread_cond_clockwait)(pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
                                           const timespec *deadline) {
  if (!NEXT(pthread_cond_clockwait)) {
    return ENOSYS;
  }
  struct timeout timeout = at_deadline(clock, deadline, SPEED);
  int error = next.pthread_cond_clockwait(condition, mutex, clock, for_kernel(&timeout));
  count_condition_wait(timeout.asked, error);
  return error;
}

static struct timeout futex_timeout(int operation, const timespec *time, int64_t speed) {
  enum { WAIT = 0, WAIT_BITSET = 9, PRIVATE = 128, BY_WALL_CLOCK = 256 };
  switch (operation & ~(PRIVATE | BY_WALL_CLOCK)) {
  case WAIT:
    return after_span(time, speed);
  case WAIT_BITSET:
    return at_deadline(operation & BY_WALL_CLOCK ? CLOCK_REALTIME : CLOCK_MONOTONIC, time, speed);
  default:
    return (struct timeout){.given = time};
  }
}

// Rust's library, GLib and C++'s futures wait on a futex by this way. It takes six arguments, whatever was given.
EXPORT READS_STACKS long WRAPPER(syscall)(long number, ...) {
  long argument[6];
  va_list list;
  va_start(list, number);
  for (size_t i = 0; i < LENGTH(argument); i++) {
    argument[i] = va_arg(list, long);
  }
  va_end(list);
  int64_t speed = SPEED;
  if (speed && number == SYS_clock_gettime) {
    return read_clock(argument[0], (timespec *)argument[1], speed);
  }
  struct timeout timeout = {0};
  if (speed && number == SYS_futex) {
    timeout = futex_timeout(argument[1], (const timespec *)argument[3], speed);
    argument[3] = (long)for_kernel(&timeout);
  }
  long result = NEXT(syscall)(number, argument[0], argument[1], argument[2], argument[3], argument[4], argument[5]);
  count_condition_wait(timeout.asked, result < 0 ? errno : 0);
  return result;
}
