// The wrappers of the calls that set the kernel's timers. A timer that is set before the
// clock speeds up would keep its pace for ever, so a thread sets it again at that moment.

struct timer {
  enum { TIMER_FILE = 1, POSIX_TIMER, ALARM_TIMER } kind; // zero in a free slot
  intptr_t id;
};

static struct timer slow_timers[64];
static bool has_timer_thread;
static pthread_mutex_t timers_lock = PTHREAD_MUTEX_INITIALIZER;

static void reset_timers(void) {
  memset(slow_timers, 0, sizeof slow_timers);
  has_timer_thread = false;
  timers_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

static struct itimerspec itimerspec_of(struct itimerval value) {
  return (struct itimerspec){timespec_of(nanoseconds_of_timeval(&value.it_interval)),
                             timespec_of(nanoseconds_of_timeval(&value.it_value))};
}

static struct itimerval itimerval_of(struct itimerspec value) {
  return (struct itimerval){timeval_of(nanoseconds_of(&value.it_interval)),
                            timeval_of(nanoseconds_of(&value.it_value))};
}

static int set_truly(struct timer timer, int flags, struct itimerspec value, struct itimerspec *old) {
  if (timer.kind == TIMER_FILE) {
    return NEXT(timerfd_settime)(timer.id, flags, &value, old);
  }
  if (timer.kind == POSIX_TIMER) {
    return NEXT(timer_settime)((timer_t)timer.id, flags, &value, old);
  }
  struct itimerval coarse = itimerval_of(value);
  struct itimerval coarse_old = {0};
  int status = NEXT(setitimer)(ITIMER_REAL, &coarse, &coarse_old);
  *old = itimerspec_of(coarse_old);
  return status;
}

// Gives zero for a timer that is off or gone.
static struct itimerspec get_truly(struct timer timer) {
  struct itimerspec value = {0};
  if (timer.kind == TIMER_FILE) {
    timerfd_gettime(timer.id, &value);
  } else if (timer.kind == POSIX_TIMER) {
    next.timer_gettime((timer_t)timer.id, &value);
  } else if (timer.kind == ALARM_TIMER) {
    struct itimerval coarse = {0};
    getitimer(ITIMER_REAL, &coarse);
    value = itimerspec_of(coarse);
  }
  return value;
}

static int set_at_speed(struct timer timer, int flags, struct itimerspec value, struct itimerspec *old, int64_t speed) {
  struct timeout interval = after_span(&value.it_interval, speed);
  struct timeout first = after_span(&value.it_value, speed);
  if (flags & TIMER_ABSTIME) {
    first = at_deadline(clock_of(&value.it_value, speed), &value.it_value, speed);
  }
  struct itimerspec before = {0};
  int status = set_truly(timer, flags, (struct itimerspec){*for_kernel(&interval), *for_kernel(&first)}, &before);
  if (old) {
    old->it_interval = timespec_of(nanoseconds_of(&before.it_interval) * speed);
    old->it_value = timespec_of(nanoseconds_of(&before.it_value) * speed);
  }
  return status;
}

static void *speed_timers_up(void *unused) {
  while (!control->fast) {
    sleep_truly(20 * MILLISECOND);
  }
  pthread_mutex_lock(&timers_lock);
  for (size_t i = 0; i < LENGTH(slow_timers); i++) {
    struct itimerspec value = get_truly(slow_timers[i]);
    if (nanoseconds_of(&value.it_value) > 0) {
      set_at_speed(slow_timers[i], 0, value, NULL, control->speed);
    }
    slow_timers[i].kind = 0;
  }
  pthread_mutex_unlock(&timers_lock);
  return unused;
}

// Lists a timer for that thread, or takes it off the list. The lock must be held.
static void list_timer(struct timer timer, bool is_slow) {
  struct timer *free_slot = NULL;
  for (size_t i = 0; i < LENGTH(slow_timers); i++) {
    struct timer *slot = &slow_timers[i];
    if (slot->kind == timer.kind && slot->id == timer.id) {
      slot->kind = 0;
    }
    if (!slot->kind) {
      free_slot = slot;
    }
  }
  if (is_slow && free_slot) {
    *free_slot = timer;
    has_timer_thread = has_timer_thread || start_thread(speed_timers_up);
  }
}

static int set_timer(struct timer timer, int flags, struct itimerspec value, struct itimerspec *old) {
  // These calls may be made in a signal handler, which must not find the lock held by its own thread.
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_mutex_lock(&timers_lock);
  int64_t speed = speed_for(NULL);
  list_timer(timer, speed == 1 && nanoseconds_of(&value.it_interval) > 0);
  int status = set_at_speed(timer, flags, value, old, speed);
  pthread_mutex_unlock(&timers_lock);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  return status;
}

EXPORT int WRAPPER(timerfd_settime)(int file, int flags, const struct itimerspec *value, struct itimerspec *old) {
  if (!SPEED) {
    return NEXT(timerfd_settime)(file, flags, value, old);
  }
  return set_timer((struct timer){TIMER_FILE, file}, flags, *value, old);
}

EXPORT int WRAPPER(timer_settime)(timer_t id, int flags, const struct itimerspec *value, struct itimerspec *old) {
  if (!SPEED) {
    return NEXT(timer_settime)(id, flags, value, old);
  }
  return set_timer((struct timer){POSIX_TIMER, (intptr_t)id}, flags, *value, old);
}

EXPORT int WRAPPER(setitimer)(__itimer_which_t which, const struct itimerval *value, struct itimerval *old) {
  if (!SPEED || which != ITIMER_REAL || !value) {
    return NEXT(setitimer)(which, value, old);
  }
  struct itimerspec before;
  int status = set_timer((struct timer){ALARM_TIMER, 0}, 0, itimerspec_of(*value), &before);
  if (old) {
    *old = itimerval_of(before);
  }
  return status;
}

EXPORT unsigned WRAPPER(alarm)(unsigned seconds) {
  if (!SPEED) {
    return NEXT(alarm)(seconds);
  }
  struct itimerspec before;
  set_timer((struct timer){ALARM_TIMER, 0}, 0, (struct itimerspec){.it_value = {seconds, 0}}, &before);
  return shorten(nanoseconds_of(&before.it_value), SECOND);
}
