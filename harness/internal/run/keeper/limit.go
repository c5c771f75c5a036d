package keeper

import (
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
)

const (
	// measureInterval lets a program that fills 2 GiB a second overshoot by 200 MiB.
	measureInterval = 100 * time.Millisecond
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
			bytes := processes.memory()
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
}

// memory sums resident and swapped bytes, as the leak check does. It forgets the processes that have ended.
func (t *tree) memory() int64 {
	var bytes int64
	for pid, handle := range t.members {
		usage, err := handle.Read(t.buffer)
		kibibytes := max(0, usage.RSS) + max(0, usage.Swap)
		bytes += kibibytes << 10
		if err != nil {
			handle.Close()
			delete(t.members, pid)
		}
	}
	return bytes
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
