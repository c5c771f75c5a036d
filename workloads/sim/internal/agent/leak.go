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

// activity is how many of each trigger there have been since the start.
type activity map[trigger]float64

type leak struct {
	resource resource
	amount   float64 // bytes or a count, for each trigger
	trigger  trigger
}

// heapBlock is one of Go's size classes, so nothing is lost to rounding.
type heapBlock [4096]byte

// leaker keeps what it has lost equal to what its leaks owe. Working from totals
// makes fractions add up, and a late tick lose nothing.
type leaker struct {
	leaks []leak

	memory  region
	heap    []*heapBlock
	fds     int
	threads int
}

func (l *leaker) owed(r resource, so activity) float64 {
	var total float64
	for _, planted := range l.leaks {
		if planted.resource == r {
			total += planted.amount * so[planted.trigger]
		}
	}
	return total
}

func (l *leaker) catchUp(so activity) error {
	l.leakOnHeap(int(l.owed(heap, so)))
	return cmp.Or(
		l.memory.resize(l.owed(memory, so)),
		repeatUntil(&l.fds, int(l.owed(fds, so)), leakDescriptor),
		repeatUntil(&l.threads, int(l.owed(threads, so)), leakThread),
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

// deadlock is a pthread mutex, with room to spare, that is locked and never unlocked.
var deadlock [16]uint64

// leakThread starts a C thread that waits for a lock for ever. A goroutine would
// take one of the runtime's idle threads, and the count would not rise.
func leakThread() error {
	var symbols [3]uintptr
	for i, name := range [...]string{"pthread_mutex_trylock", "pthread_mutex_lock", "pthread_create"} {
		var err error
		if symbols[i], err = purego.Dlsym(purego.RTLD_DEFAULT, name); err != nil {
			return fmt.Errorf("leak a thread: %w", err)
		}
	}
	tryLock, lock, create := symbols[0], symbols[1], symbols[2]
	var thread uintptr
	purego.SyscallN(tryLock, uintptr(unsafe.Pointer(&deadlock)))
	code, _, _ := purego.SyscallN(create, uintptr(unsafe.Pointer(&thread)), 0, lock, uintptr(unsafe.Pointer(&deadlock)))
	if errno := unix.Errno(uint32(code)); errno != 0 {
		return fmt.Errorf("leak a thread: %w", errno)
	}
	return nil
}
