package agent

import (
	"cmp"
	"fmt"
	"os"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

type resource string

const (
	memory  resource = "memory"
	heap    resource = "heap"
	fds     resource = "fds"
	threads resource = "threads"
	series  resource = "series"
)

type trigger string

const (
	perSecond     trigger = "second"
	perBusySecond trigger = "busy-second"
	perProcess    trigger = "process"
	perScrape     trigger = "scrape"
)

// triggerCounts has the number of times that each trigger has happened since the start.
type triggerCounts map[trigger]float64

type leak struct {
	resource resource
	amount   float64 // bytes or a count, for each trigger
	trigger  trigger
}

// heapBlock is one of Go's size classes, so nothing is lost to rounding.
type heapBlock [4096]byte

// leaker makes the planted leaks happen. It works from totals since the start, so
// that fractions add up and a late tick loses nothing.
type leaker struct {
	leaks []leak

	memory  region
	heap    []*heapBlock
	fds     int
	threads int
}

// target is how much of a resource should have leaked by now.
func (l *leaker) target(r resource, counts triggerCounts) float64 {
	var total float64
	for _, planted := range l.leaks {
		if planted.resource == r {
			total += planted.amount * counts[planted.trigger]
		}
	}
	return total
}

func (l *leaker) update(counts triggerCounts) error {
	l.leakOnHeap(int(l.target(heap, counts)))
	return cmp.Or(
		l.memory.resize(l.target(memory, counts)),
		repeatUntil(&l.fds, int(l.target(fds, counts)), leakDescriptor),
		repeatUntil(&l.threads, int(l.target(threads, counts)), leakThread),
	)
}

// leakOnHeap is the name that a heap profile should blame.
//
//go:noinline
func (l *leaker) leakOnHeap(total int) {
	for len(l.heap) < total/len(heapBlock{}) {
		// Fresh pages are not resident until written.
		l.heap = append(l.heap, &heapBlock{1})
	}
}

// repeatUntil calls f, and counts its successes in done, until there are total of them.
func repeatUntil(done *int, total int, f func() error) error {
	for ; *done < total; *done++ {
		if err := f(); err != nil {
			return err
		}
	}
	return nil
}

func leakDescriptor() error {
	if _, err := unix.Open(os.DevNull, unix.O_RDONLY|unix.O_CLOEXEC, 0); err != nil {
		return fmt.Errorf("leak a descriptor: %w", err)
	}
	return nil
}

// lockedMutex is a pthread mutex, with room to spare, that is locked and never unlocked.
var lockedMutex [16]uint64

// leakThread starts a C thread that waits for a lock for ever. A goroutine would
// take one of the runtime's idle threads, and the count would not rise.
func leakThread() error {
	tryLock, tryLockErr := purego.Dlsym(purego.RTLD_DEFAULT, "pthread_mutex_trylock")
	lock, lockErr := purego.Dlsym(purego.RTLD_DEFAULT, "pthread_mutex_lock")
	create, createErr := purego.Dlsym(purego.RTLD_DEFAULT, "pthread_create")
	if err := cmp.Or(tryLockErr, lockErr, createErr); err != nil {
		return fmt.Errorf("leak a thread: %w", err)
	}
	var thread uintptr
	purego.SyscallN(tryLock, uintptr(unsafe.Pointer(&lockedMutex)))
	// The thread's main function is pthread_mutex_lock itself.
	code, _, _ := purego.SyscallN(create,
		uintptr(unsafe.Pointer(&thread)), 0, lock, uintptr(unsafe.Pointer(&lockedMutex)))
	if errno := unix.Errno(uint32(code)); errno != 0 {
		return fmt.Errorf("leak a thread: %w", errno)
	}
	return nil
}
