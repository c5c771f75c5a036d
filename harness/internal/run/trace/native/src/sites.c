// Gives each distinct stack a place in the ledger.

enum { SITE_SLOTS = 2 * MAX_SITES };

// Each slot has a stack's hash, with its site in place of the low 16 bits. It is read without the lock.
static _Atomic uint64_t *site_slots;
static pthread_mutex_t sites_lock;

// A forked child starts again, so it needs no lock that its parent held.
static bool reset_sites(void) {
  if (site_slots) {
    next.munmap((void *)site_slots, SITE_SLOTS * sizeof *site_slots);
  }
  sites_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  site_slots = map_private(SITE_SLOTS * sizeof *site_slots);
  return site_slots;
}

// Gives the slot that has the hash, or else the free one for it. Site is set to zero for a free one.
INLINE _Atomic uint64_t *find_site_slot(uint64_t hash, uint32_t *site) {
  for (size_t i = hash % SITE_SLOTS;; i = (i + 1) % SITE_SLOTS) {
    uint64_t slot = atomic_load_explicit(&site_slots[i], memory_order_acquire);
    if (slot / MAX_SITES == hash / MAX_SITES || !slot) {
      *site = slot % MAX_SITES;
      return &site_slots[i];
    }
  }
}

// Gives MAX_MODULES if there is no room. The lock must be held.
static uint64_t list_module(const struct module *module) {
  static uint64_t listed[MAX_MODULES]; // a hash of each one's name
  uint64_t hash = 0;
  for (const char *letter = module->name; *letter; letter++) {
    hash = mix(hash ^ (uint8_t)*letter);
  }
  struct ledger *ledger = process.ledger;
  uint64_t count = ledger->header.modules;
  for (uint64_t i = 0; i < count; i++) {
    if (listed[i] == hash) {
      return i;
    }
  }
  if (count == MAX_MODULES || !reserve(ledger->modules[count], PATH_SIZE)) {
    return MAX_MODULES;
  }
  listed[count] = hash;
  write_module_path(module, ledger->modules[count]);
  ledger->header.modules++;
  return count;
}

// Gives zero if there is no room. The lock must be held.
static uint32_t write_site(const uintptr_t *pcs, const struct module *modules, int depth, bool mapped) {
  struct ledger *ledger = process.ledger;
  uint32_t site = ledger->header.sites + 1;
  if (site == MAX_SITES || !reserve(&ledger->stacks[site], sizeof(struct site_stack)) ||
      !reserve(&ledger->counts[site], sizeof(struct site_counts))) {
    return 0;
  }
  struct site_stack *stack = &ledger->stacks[site];
  stack->mapped = mapped;
  stack->depth = depth;
  for (int i = 0; i < depth; i++) {
    uint64_t module = modules[i].name ? list_module(&modules[i]) : MAX_MODULES;
    stack->frames[i] = module << OFFSET_BITS | (module < MAX_MODULES ? pcs[i] - modules[i].base : 0);
  }
  ledger->header.sites = site;
  return site;
}

static __attribute__((noinline)) uint32_t add_site(uint64_t hash, const uintptr_t *pcs, int depth, bool mapped) {
  int saved_errno = errno;
  struct module modules[MAX_FRAMES] = {0};
  for (int i = 0; i < depth; i++) {
    find_module(pcs[i] - 1, &modules[i]);
  }
  pthread_mutex_lock(&sites_lock);
  uint32_t site;
  _Atomic uint64_t *slot = find_site_slot(hash, &site);
  if (!site) {
    site = write_site(pcs, modules, depth, mapped);
  }
  if (site) {
    *slot = hash - hash % MAX_SITES + site;
  } else {
    ADD(process.ledger->header.lost_sites, 1);
  }
  pthread_mutex_unlock(&sites_lock);
  errno = saved_errno;
  return site;
}

// Gives the site of the present stack, or zero if the ledger has no room for it.
INLINE uint32_t site_of(struct caller caller, bool mapped) {
  uintptr_t pcs[MAX_FRAMES];
  int depth = unwind(caller, pcs);
  uint64_t hash = mapped;
  for (int i = 0; i < depth; i++) {
    hash = mix(hash ^ pcs[i]);
  }
  uint32_t site;
  find_site_slot(hash, &site);
  return LIKELY(site) ? site : add_site(hash, pcs, depth, mapped);
}

// An allocation, as its site counts it.
struct charge {
  uint64_t bytes : 47;
  uint64_t early : 1;
  uint64_t site : 16;
};

// From glibc 2.32. While it is set, no step needs to be atomic.
extern char __libc_single_threaded __attribute__((weak));

INLINE bool is_alone(void) { return &__libc_single_threaded && __libc_single_threaded; }

INLINE void add_to(_Atomic uint64_t *total, uint64_t amount) {
  if (is_alone()) {
    STORE(*total, LOAD(*total) + amount);
  } else {
    ADD(*total, amount);
  }
}

// Sign is 1 to count an allocation as live, and -1 to take that back.
INLINE void count_live(struct charge charge, int64_t sign) {
  struct site_counts *counts = &process.ledger->counts[charge.site];
  uint64_t bytes = charge.bytes;
  add_to(&counts->live, (uint64_t)sign * (bytes << BLOCK_BITS | 1));
  if (UNLIKELY(charge.early)) {
    add_to(&counts->early_bytes, (uint64_t)sign * bytes);
  }
}

// Its site is zero if the ledger has no room.
INLINE struct charge new_charge(struct caller caller, size_t bytes, bool mapped) {
  uint32_t site = site_of(caller, mapped);
  _Atomic uint64_t *allocations = &process.ledger->counts[site].allocations;
  STORE(*allocations, LOAD(*allocations) + 1);
  return (struct charge){.bytes = bytes, .early = LOAD(control->early), .site = site};
}
