// The wrappers of mmap and its relatives. Anonymous mappings that can be written are charged to their sites.
// A part of one can be unmapped, so they are kept as ranges and not as blocks.

enum { MAX_RANGES = 1 << 16 };

struct range {
  uintptr_t start;
  struct charge charge;
};

// The highest is first, as the kernel hands out addresses from the top down.
static struct range ranges[MAX_RANGES];
static size_t range_count;
// It is held across the system call, as another thread may be given an address as soon as that is free.
static pthread_mutex_t ranges_lock;

static void reset_ranges(void) {
  range_count = 0;
  ranges_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
}

static size_t whole_pages(size_t size) { return (size + PAGE - 1) & -(size_t)PAGE; }

// Gives the index of the first range that starts below the address.
static size_t first_range_below(uintptr_t address) {
  size_t low = 0;
  size_t high = range_count;
  while (low < high) {
    size_t middle = (low + high) / 2;
    if (ranges[middle].start >= address) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

static void add_range(uintptr_t start, uintptr_t end, struct charge charge) {
  if (start >= end || !charge.site) {
    return;
  }
  if (range_count == MAX_RANGES) {
    ADD(process.ledger->header.lost_blocks, 1);
    return;
  }
  size_t at = first_range_below(start);
  memmove(&ranges[at + 1], &ranges[at], (range_count - at) * sizeof *ranges);
  range_count++;
  charge.bytes = end - start;
  ranges[at] = (struct range){start, charge};
  count_live(charge, 1);
}

// Reports whether any of the addresses were charged.
static bool remove_ranges(uintptr_t start, size_t size) {
  uintptr_t end = start + whole_pages(size);
  bool found = false;
  while (size > 0) {
    size_t at = first_range_below(end);
    if (at == range_count || ranges[at].start + ranges[at].charge.bytes <= start) {
      break;
    }
    struct range range = ranges[at];
    range_count--;
    memmove(&ranges[at], &ranges[at + 1], (range_count - at) * sizeof *ranges);
    count_live(range.charge, -1);
    add_range(end, range.start + range.charge.bytes, range.charge);
    add_range(range.start, start, range.charge);
    found = true;
  }
  return found;
}

static void unlock_ranges(void) {
  pthread_mutex_unlock(&ranges_lock);
  leave_ledger();
}

static void *map_for(struct caller caller, void *hint, size_t size, int protection, int flags, int fd, off_t offset) {
  if (!enter_ledger()) {
    return NEXT(mmap)(hint, size, protection, flags, fd, offset);
  }
  bool is_charged = flags & MAP_ANONYMOUS && protection & PROT_WRITE && !thread.muted;
  struct charge charge = is_charged ? new_charge(caller, size, true) : (struct charge){0};
  pthread_mutex_lock(&ranges_lock);
  void *mapped = next.mmap(hint, size, protection, flags, fd, offset);
  if (mapped != MAP_FAILED) {
    remove_ranges((uintptr_t)mapped, size);
    add_range((uintptr_t)mapped, (uintptr_t)mapped + whole_pages(size), charge);
  }
  unlock_ranges();
  return mapped;
}

EXPORT void *WRAPPER(mmap)(void *hint, size_t size, int protection, int flags, int fd, off_t offset) {
  return map_for(CALLER, hint, size, protection, flags, fd, offset);
}

EXPORT void *WRAPPER(mmap64)(void *hint, size_t size, int protection, int flags, int fd, off_t offset) {
  return map_for(CALLER, hint, size, protection, flags, fd, offset);
}

EXPORT int WRAPPER(munmap)(void *start, size_t size) {
  if (!enter_ledger()) {
    return NEXT(munmap)(start, size);
  }
  pthread_mutex_lock(&ranges_lock);
  int status = next.munmap(start, size);
  if (status == 0) {
    remove_ranges((uintptr_t)start, size);
  }
  unlock_ranges();
  return status;
}

EXPORT void *WRAPPER(mremap)(void *start, size_t old_size, size_t size, int flags, ...) {
  va_list arguments;
  va_start(arguments, flags);
  void *target = flags & MREMAP_FIXED ? va_arg(arguments, void *) : NULL;
  va_end(arguments);
  if (!enter_ledger()) {
    return NEXT(mremap)(start, old_size, size, flags, target);
  }
  struct charge charge = new_charge(CALLER, size, true);
  pthread_mutex_lock(&ranges_lock);
  void *moved = next.mremap(start, old_size, size, flags, target);
  if (moved != MAP_FAILED) {
    bool was_charged = remove_ranges((uintptr_t)start, old_size);
    remove_ranges((uintptr_t)moved, size);
    if (was_charged) {
      add_range((uintptr_t)moved, (uintptr_t)moved + whole_pages(size), charge);
    }
  }
  unlock_ranges();
  return moved;
}
