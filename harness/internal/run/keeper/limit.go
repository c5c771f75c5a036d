package keeper

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
)

const (
	// measureInterval lets a program that fills 2 GiB a second overshoot by 200 MiB.
	measureInterval = 100 * time.Millisecond
	// overlapInterval is how long the pages that processes share are taken to stay the same.
	overlapInterval = time.Second
	// walkFactor stretches that for a large program, which is then stalled for one part in so many.
	walkFactor = 50
	// freezeFactor times its limit is what a program may reach while it shuts down.
	// Beyond that it gets SIGSTOP, so that it takes no more memory before its SIGKILL.
	freezeFactor = 2
)

// watchLimit measures the keeper's descendants until the keeper ends, and
// delivers their memory the first time that it is over the limit. The keeper does
// this itself, so that the limit holds even while gpusoak is stopped. With a
// limit of zero the channel is nil.
func watchLimit(limit int64) <-chan int64 {
	if limit == 0 {
		return nil
	}
	over := make(chan int64, 1)
	go func() {
		processes := tree{
			table:   proc.System.NewTable(),
			members: map[int]*proc.Handle{},
			buffer:  make([]byte, 64<<10),
		}
		reported := false
		for range time.Tick(measureInterval) {
			bytes := processes.memory(limit)
			processes.addNew()
			switch {
			case bytes > limit && !reported:
				reported = true
				over <- bytes
			case bytes > freezeFactor*limit:
				for pid := range processes.members {
					_ = unix.Kill(pid, unix.SIGSTOP) // it may have just gone
				}
			}
		}
	}()
	return over
}

// tree is the keeper's descendants.
type tree struct {
	table   *proc.Table
	members map[int]*proc.Handle // by PID
	buffer  []byte               // for reading /proc

	// overlapKiB is what its processes shared when they were last measured.
	overlapKiB int64
	nextWalk   time.Time
}

// memory gives the bytes that its processes map and the kernel cannot reclaim, each page
// counted once. It forgets the processes that have ended.
func (t *tree) memory(limit int64) int64 {
	usages := map[int]proc.Usage{}
	var kibibytes int64
	for pid, handle := range t.members {
		usage, err := handle.Read(t.buffer)
		if err != nil {
			handle.Close()
			delete(t.members, pid)
			continue
		}
		usages[pid] = usage
		kibibytes += unreclaimable(usage)
	}
	if kibibytes<<10 <= limit || len(usages) == 1 {
		return kibibytes << 10
	}
	// That sum counts a shared page in each process. Reading page tables stalls them, so the
	// overlap is measured again only after a pause, or once it cannot explain the sum.
	if time.Now().After(t.nextWalk) || (kibibytes-t.overlapKiB)<<10 > limit {
		began := time.Now()
		t.overlapKiB = overlap(usages)
		t.nextWalk = time.Now().Add(max(overlapInterval, walkFactor*time.Since(began)))
	}
	return (kibibytes - t.overlapKiB) << 10
}

func unreclaimable(usage proc.Usage) int64 {
	return max(0, usage.RSS) - max(0, usage.File) + max(0, usage.Swap)
}

// overlap gives the KiB that the processes count more than once between them.
func overlap(usages map[int]proc.Usage) (kibibytes int64) {
	for pid, usage := range usages {
		rollup, err := proc.System.Rollup(pid)
		switch {
		case errors.Is(err, proc.ErrGone) && !isRunning(pid):
			kibibytes += unreclaimable(usage)
		case err == nil && rollup.AnonymousShare != proc.Unknown:
			kibibytes += max(0, unreclaimable(usage)-rollup.AnonymousShare-rollup.SharedShare)
		}
	}
	return kibibytes
}

func isRunning(pid int) bool {
	stat, err := proc.System.Stat(pid)
	return err == nil && stat.Size > 0
}

// addNew adds the descendants that have started since the last call.
func (t *tree) addNew() {
	found, _ := t.table.New() // after an error, the next call looks again
	proc.Adopt(found, func(stat proc.Stat) bool {
		if stat.Parent != os.Getpid() && t.members[stat.Parent] == nil {
			return false
		}
		if handle, err := proc.System.Open(stat); err == nil {
			t.members[stat.PID] = handle
		}
		return true
	})
}
