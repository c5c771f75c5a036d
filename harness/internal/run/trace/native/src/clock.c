// The agent's clock. From the moment that gpusoak names, it gains on the true one. All of an agent's
// processes work that out alike, so they agree on the time.

typedef struct timespec timespec;

// Far enough to mean never, and small enough to compute with.
static const int64_t NEVER = INT64_MAX / 4;

static int64_t nanoseconds_of(const timespec *time) {
  if (time->tv_sec < 0 || time->tv_sec >= NEVER / SECOND) {
    return time->tv_sec < 0 ? 0 : NEVER;
  }
  return time->tv_sec * SECOND + time->tv_nsec;
}

static timespec timespec_of(int64_t nanoseconds) { return (timespec){nanoseconds / SECOND, nanoseconds % SECOND}; }

static int64_t nanoseconds_of_timeval(const struct timeval *time) {
  return nanoseconds_of(&(timespec){time->tv_sec, time->tv_usec * 1000});
}

// This rounds up, since a timer of zero is one that is off.
static struct timeval timeval_of(int64_t nanoseconds) {
  int64_t microseconds = (nanoseconds + 999) / 1000;
  return (struct timeval){microseconds / 1000000, microseconds % 1000000};
}

static int64_t true_time(clockid_t clock) {
  timespec now = {0};
  NEXT(clock_gettime)(clock, &now);
  return nanoseconds_of(&now);
}

static bool is_driver(const void *code) {
  for (int i = 0; audit && i < MAX_DRIVER_LIBRARIES; i++) {
    if ((uintptr_t)code < LOAD(audit->driver[i].to) && (uintptr_t)code >= LOAD(audit->driver[i].from)) {
      return true;
    }
  }
  return false;
}

// Gives the speed for the code at an address, or zero if its time is never to be changed. That is
// so for the driver's libraries, which measure the GPU against the clock.
INLINE int64_t speed_for(const void *code) {
  if (!control || control->speed <= 1 || is_driver(code)) {
    return 0;
  }
  return control->fast ? control->speed : 1;
}

#define SPEED speed_for(__builtin_return_address(0))

static bool runs_fast(clockid_t clock) {
  switch (clock) {
  case CLOCK_MONOTONIC:
  case CLOCK_MONOTONIC_RAW:
  case CLOCK_MONOTONIC_COARSE:
  case CLOCK_BOOTTIME:
    return true;
  case CLOCK_REALTIME:
  case CLOCK_REALTIME_COARSE:
    return control->fast_wall_clock;
  default:
    return false;
  }
}

// Gives how far a clock is ahead of the true one.
static int64_t lead_of(clockid_t clock, int64_t speed) {
  if (speed <= 1 || !runs_fast(clock)) {
    return 0;
  }
  int64_t elapsed = true_time(CLOCK_MONOTONIC) - control->fast_from;
  int64_t longest = NEVER / speed;
  return elapsed < 0 ? 0 : (elapsed < longest ? elapsed : longest) * (speed - 1);
}

static int64_t agent_time(clockid_t clock, int64_t speed) { return true_time(clock) + lead_of(clock, speed); }

static int read_clock(clockid_t clock, timespec *time, int64_t speed) {
  int status = NEXT(clock_gettime)(clock, time);
  if (status == 0 && speed > 1) {
    *time = timespec_of(nanoseconds_of(time) + lead_of(clock, speed));
  }
  return status;
}

// An agent that wakes only to look at the time of day does not speed up with its waits.
static void count_clock_read(clockid_t clock, int64_t speed) {
  if (speed && process.ledger && (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE)) {
    _Atomic uint64_t *reads = &process.ledger->header.wall_clock_reads;
    STORE(*reads, LOAD(*reads) + 1);
  }
}

EXPORT int WRAPPER(clock_gettime)(clockid_t clock, timespec *time) {
  int64_t speed = SPEED;
  count_clock_read(clock, speed);
  return read_clock(clock, time, speed);
}

// Its second parameter has changed type between versions of glibc, so it is defined under another name.
EXPORT int read_time_of_day(struct timeval *time, void *zone) __asm__(NAME_OF(WRAPPER(gettimeofday)));

int read_time_of_day(struct timeval *time, void *zone) {
  int status = NEXT(gettimeofday)(time, zone);
  int64_t speed = SPEED;
  count_clock_read(CLOCK_REALTIME, speed);
  int64_t lead = lead_of(CLOCK_REALTIME, speed);
  if (status == 0 && lead > 0 && time) {
    *time = timeval_of(nanoseconds_of_timeval(time) + lead);
  }
  return status;
}

EXPORT time_t WRAPPER(time)(time_t *result) {
  int64_t speed = SPEED;
  count_clock_read(CLOCK_REALTIME, speed);
  if (lead_of(CLOCK_REALTIME, speed) == 0) {
    return NEXT(time)(result);
  }
  time_t now = agent_time(CLOCK_REALTIME, speed) / SECOND;
  if (result) {
    *result = now;
  }
  return now;
}

// Tells the clock of a deadline whose call does not name it. The two are decades apart.
static clockid_t clock_of(const timespec *deadline, int64_t speed) {
  if (!speed) {
    return CLOCK_REALTIME;
  }
  int64_t halfway = (true_time(CLOCK_REALTIME) + agent_time(CLOCK_MONOTONIC, speed)) / 2;
  return nanoseconds_of(deadline) > halfway ? CLOCK_REALTIME : CLOCK_MONOTONIC;
}

static int64_t shorten(int64_t span, int64_t speed) { return (span + speed - 1) / speed; }

// A time-out, as the agent asked for it and as the kernel is to be given it.
struct timeout {
  int64_t asked; // nanoseconds of the agent's clock
  timespec shortened;
  const timespec *given; // the agent's own, if that is to be passed on
};

static const timespec *for_kernel(const struct timeout *timeout) {
  return timeout->asked > 0 ? &timeout->shortened : timeout->given;
}

// One that is not valid is passed on, for the error.
static bool is_changed(const timespec *time, int64_t speed) {
  return speed > 0 && time && time->tv_sec >= 0 && time->tv_nsec >= 0 && time->tv_nsec < SECOND;
}

static struct timeout after_span(const timespec *span, int64_t speed) {
  if (!is_changed(span, speed)) {
    return (struct timeout){.given = span};
  }
  int64_t asked = nanoseconds_of(span);
  return (struct timeout){asked, timespec_of(shorten(asked, speed)), span};
}

// A wait for a time of day is shortened even though that clock is true: older Pythons time their locks by it.
static struct timeout at_deadline(clockid_t clock, const timespec *deadline, int64_t speed) {
  if (!is_changed(deadline, speed) || nanoseconds_of(deadline) == 0) {
    return (struct timeout){.given = deadline};
  }
  int64_t now = true_time(clock);
  int64_t asked = nanoseconds_of(deadline) - now - lead_of(clock, speed);
  asked = asked > 0 ? asked : 1;
  return (struct timeout){asked, timespec_of(now + shorten(asked, speed)), deadline};
}

// The pace of these shows the speed of an agent that makes no NVML calls.
static void count_wait(int64_t asked, bool timed_out) {
  if (timed_out && asked > 0 && process.ledger) {
    ADD(process.ledger->header.waits, 1);
    ADD(process.ledger->header.waited_ns, asked);
  }
}
