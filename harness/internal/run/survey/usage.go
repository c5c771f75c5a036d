package survey

/*
#cgo CFLAGS: -Wno-deprecated-declarations
#include <malloc.h>
#include <stdlib.h>

// mallinfo2 would need glibc 2.33. These sums wrap at 4 GiB, which differences survive.
static unsigned heap_in_use(void) {
	struct mallinfo info = mallinfo();
	return (unsigned)info.uordblks + (unsigned)info.hblkhd;
}

static int heap_is_counted(void) {
	unsigned before = heap_in_use();
	void *volatile block = malloc(32768);
	int counted = heap_in_use() - before >= 32768;
	free(block);
	return counted;
}
*/
import "C"

import (
	"os"
	"runtime"
	"sync"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

// usage is what this process holds of the things that a call can leak.
type usage struct {
	heap        uint32
	descriptors int
}

func readUsage() (usage, error) {
	open, err := os.ReadDir("/proc/self/fd")
	return usage{heap: uint32(C.heap_in_use()), descriptors: len(open)}, err
}

// startSpareThreads gives Go's runtime all the threads that it will need. Each takes
// some of malloc's heap as it starts, which would be counted against the call under way.
func startSpareThreads() {
	const spareThreads = 6
	runtime.GOMAXPROCS(1)
	var locked, done sync.WaitGroup
	locked.Add(spareThreads)
	for range spareThreads {
		done.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			locked.Wait()
		})
	}
	done.Wait()
}

// since gives what was gained over so many calls.
func (u usage) since(before usage, calls int) record.CallRound {
	return record.CallRound{
		Calls:       calls,
		Heap:        int64(int32(u.heap - before.heap)),
		Descriptors: u.descriptors - before.descriptors,
	}
}

// heapIsCounted is false where a preloaded allocator has taken the place of the C library's.
func heapIsCounted() bool { return C.heap_is_counted() != 0 }
