// The two files through which gpusoak and a process talk. Their other end is package ledger.
#include <stdint.h>

// gpusoak writes one of these for each agent, and all of its processes map it.
struct control {
  uint32_t trace;
  uint32_t speed;
  uint32_t fast_wall_clock;
  _Atomic uint32_t early;          // blocks that are allocated now count as early
  _Atomic uint32_t python_request; // rises for each snapshot; the first one starts tracemalloc
  _Atomic uint32_t fast;           // set once fast_from is written
  int64_t fast_from;               // nanoseconds of the true monotonic clock
};

enum {
  MAX_CALLS = 512,
  MAX_MODULES = 1024,
  MAX_SITES = 1 << 16, // site 0 is none
  MAX_FRAMES = 23,
  NAME_SIZE = 104,
  PATH_SIZE = 1024,
};

// One NVML function.
struct call {
  char name[NAME_SIZE];
  _Atomic uint64_t count;
  _Atomic uint64_t first_argument; // of its first call
  _Atomic uint64_t count_with_that_argument;
};

struct calls {
  _Atomic uint64_t used;
  struct call all[MAX_CALLS];
};

// Bytes and blocks share a word, so that one atomic step changes both.
enum { BLOCK_BITS = 24 };

struct site_counts {
  _Atomic uint64_t live;
  _Atomic uint64_t early_bytes;
  _Atomic uint64_t allocations; // threads can lose a few of these
};

// A frame has a module's index above this many bits of an address in that module's file.
enum { OFFSET_BITS = 48 };

struct site_stack {
  uint32_t mapped; // it calls mmap
  uint32_t depth;
  uint64_t frames[MAX_FRAMES];
};

enum python_state { NO_PYTHON, PYTHON_READY, PYTHON_FAILED };

struct ledger_header {
  _Atomic uint64_t ready;
  uint64_t pid; // in its own namespace
  uint64_t is_go;
  _Atomic uint64_t sites;
  _Atomic uint64_t modules;
  _Atomic uint64_t lost_sites;  // allocations whose stack found no room
  _Atomic uint64_t lost_blocks; // allocations that found no room themselves
  _Atomic uint64_t table_bytes; // private memory for blocks
  _Atomic uint64_t waits;       // that ran to their time-out
  _Atomic uint64_t waited_ns;   // by the agent's clock
  _Atomic uint64_t wall_clock_reads; // threads can lose a few of these
  _Atomic uint64_t python;      // an enum python_state
  _Atomic uint64_t python_answered;
  char malloc_ahead[PATH_SIZE];  // the file whose malloc is found before ours, if any
  char malloc_behind[PATH_SIZE]; // the file whose malloc ours calls
};

// Each process makes one of these. The file is sparse: only what is used takes room.
struct ledger {
  struct ledger_header header;
  struct calls calls;
  char modules[MAX_MODULES][PATH_SIZE];
  struct site_counts counts[MAX_SITES];
  struct site_stack stacks[MAX_SITES];
};
