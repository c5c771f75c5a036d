// The preloaded library: the ledger of allocations, and the fast clock. Its parts are compiled as
// one unit, in order of their use, so that an allocation's whole path can be inlined.
//
// It is linked against no libc. Its symbols then have no versions, and it loads on any glibc.
#ifndef __x86_64__
#error "tracing and speed need an x86-64 processor"
#endif

#define _GNU_SOURCE
#undef _FORTIFY_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/epoll.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

#include "files.h"

#include "audit.h"

// These have the state that all parts share, and the functions that are wrapped.
#include "state.c"
#include "next.c"

// The ledger.
#include "modules.c"
#include "cfi.c"
#include "unwind.c"
#include "sites.c"
#include "blocks.c"
#include "malloc.c"
#include "new.c"
#include "mmap.c"
#include "python.c"

// The clock.
#include "clock.c"
#include "waits.c"
#include "timers.c"
#include "goclock.c"
#include "start.c"
