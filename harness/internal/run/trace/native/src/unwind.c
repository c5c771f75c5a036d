// Walks the stack. Each return address has its rule looked up once, and then a frame costs a few loads.

// The registers of the function that called a wrapper.
struct caller {
  uintptr_t pc, sp, bp;
};

// This is for use in the wrapper itself, which it gives a frame pointer.
#define CALLER caller_of(__builtin_frame_address(0))

// A stack holds other functions' saved registers, which a sanitizer would take for memory that is not ours.
#define READS_STACKS __attribute__((no_sanitize_address, no_sanitize_thread))

INLINE struct caller caller_of(const uintptr_t *frame) {
  return (struct caller){.pc = frame[1], .sp = (uintptr_t)(frame + 2), .bp = frame[0]};
}

// A rule and the upper bits of its address fill one word, so that threads need no lock. From the lowest bit:
// 20 for the top, in words; 8 for the words down to the saved rbp; 2 for the base; 2 unused; 32 of the address.
enum { TOP_BITS = 20, SAVED_BP_BITS = 8, BASE_SHIFT = 28, RULE_INDEX_BITS = 15 };

static _Atomic uint64_t rules[1 << RULE_INDEX_BITS][2];

static uint32_t pack_rule(struct frame_rule rule) {
  uint64_t top = rule.top / 8;
  uint64_t saved_bp = -rule.saved_bp / 8;
  if (rule.top % 8 || rule.saved_bp % 8 || top >> TOP_BITS || saved_bp >> SAVED_BP_BITS) {
    return OUTERMOST << BASE_SHIFT;
  }
  return rule.base << BASE_SHIFT | saved_bp << TOP_BITS | top;
}

static __attribute__((noinline)) uint32_t learn_rule(uintptr_t pc) {
  int saved_errno = errno;
  // A return address can be the first of the next function, so the call before it is looked up.
  uint32_t rule = pack_rule(find_frame_rule(pc - 1));
  _Atomic uint64_t *pair = rules[pc % LENGTH(rules)];
  STORE(pair[1], LOAD(pair[0]));
  STORE(pair[0], pc >> RULE_INDEX_BITS << 32 | rule);
  errno = saved_errno;
  return rule;
}

INLINE uint32_t rule_for(uintptr_t pc) {
  _Atomic uint64_t *pair = rules[pc % LENGTH(rules)];
  uint64_t entry = LOAD(pair[0]);
  if (LIKELY(entry >> 32 == pc >> RULE_INDEX_BITS)) {
    return entry;
  }
  entry = LOAD(pair[1]);
  return entry >> 32 == pc >> RULE_INDEX_BITS ? (uint32_t)entry : learn_rule(pc);
}

// Another library may come to lie where this one was.
EXPORT int WRAPPER(dlclose)(void *library) {
  int status = NEXT(dlclose)(library);
  for (size_t i = 0; process.tracing && i < LENGTH(rules); i++) {
    if (LOAD(rules[i][0])) {
      STORE(rules[i][0], 0);
      STORE(rules[i][1], 0);
    }
  }
  return status;
}

// The kernel reads the set before it looks at the operation, so a bad operation makes this a test of the address.
static bool is_readable(uintptr_t address) {
  int saved_errno = errno;
  next.syscall(SYS_rt_sigprocmask, -1, address, NULL, sizeof(uint64_t));
  bool readable = errno != EFAULT;
  errno = saved_errno;
  return readable;
}

// Go's frames all keep the frame pointer, which leads from a cgo call's stack to the goroutine's.
// Past the runtime's own first frame it may be anything.
static __attribute__((noinline)) READS_STACKS int follow_frame_pointers(uintptr_t bp, uintptr_t *pcs, int depth) {
  uintptr_t readable_page = 0;
  while (depth < MAX_FRAMES && bp >= PAGE && bp % 8 == 0) {
    const uintptr_t *frame = (const uintptr_t *)bp;
    bool is_known = bp / PAGE == readable_page && (bp + 8) / PAGE == readable_page;
    if (!is_known && (!is_readable(bp) || !is_readable(bp + 8))) {
      break;
    }
    readable_page = bp / PAGE;
    if (frame[1] < PAGE || (rule_for(frame[1]) >> BASE_SHIFT & 3) != UNDESCRIBED) {
      break;
    }
    pcs[depth++] = frame[1];
    bp = frame[0];
  }
  return depth;
}

// Fills in return addresses, the innermost first, and gives their number.
static inline READS_STACKS int unwind(struct caller at, uintptr_t pcs[MAX_FRAMES]) {
  enum { LARGEST_FRAME = 8 << 20 };
  int depth = 0;
  while (true) {
    pcs[depth++] = at.pc;
    uint32_t rule = rule_for(at.pc);
    enum frame_base base = rule >> BASE_SHIFT & 3;
    uintptr_t top = 8 * (uintptr_t)(rule & ((1 << TOP_BITS) - 1));
    if (LIKELY(base == ABOVE_SP)) {
      top += at.sp;
    } else if (base == ABOVE_BP && at.bp - at.sp < LARGEST_FRAME) {
      top += at.bp;
    } else {
      return base == UNDESCRIBED && is_go ? follow_frame_pointers(at.bp, pcs, depth) : depth;
    }
    const uintptr_t *words = (const uintptr_t *)top;
    ptrdiff_t saved_bp = rule >> TOP_BITS & ((1 << SAVED_BP_BITS) - 1);
    if (saved_bp) {
      at.bp = words[-saved_bp];
    }
    at.pc = words[-1];
    at.sp = top;
    if (depth == MAX_FRAMES || at.pc < PAGE) {
      return depth;
    }
  }
}
