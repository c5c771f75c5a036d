package keeper

import (
	"maps"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
)

const (
	// weighEvery lets a program that fills 2 GiB a second overshoot by 200 MiB.
	weighEvery = 100 * time.Millisecond
	// freezeFactor times its limit is what a program may reach while it shuts
	// down. Beyond that it waits for its SIGKILL stopped, which takes no memory.
	freezeFactor = 2
)

// enforce weighs the keeper's descendants until the keeper ends, and delivers
// their memory once it is over the limit. The keeper does this itself, so that
// it holds even while gpusoak is stopped.
func enforce(limit int64) <-chan int64 {
	if limit == 0 {
		return nil
	}
	over := make(chan int64, 1)
	go func() {
		family := tree{table: proc.System.NewTable(), members: map[int]*proc.Handle{}, buffer: make([]byte, 64<<10)}
		told := false
		for range time.Tick(weighEvery) {
			switch bytes := family.weigh(); {
			case bytes > limit && !told:
				told = true
				over <- bytes
			case bytes > freezeFactor*limit:
				for pid := range family.members {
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
	members map[int]*proc.Handle
	buffer  []byte
}

// weigh sums resident and swapped memory, as the leak check does.
func (t *tree) weigh() (bytes int64) {
	maps.DeleteFunc(t.members, func(_ int, handle *proc.Handle) bool {
		usage, err := handle.Read(t.buffer)
		if bytes += (max(0, usage.RSS) + max(0, usage.Swap)) << 10; err != nil {
			handle.Close()
		}
		return err != nil
	})
	found, _ := t.table.New() // the next round looks again
	proc.Adopt(found, func(stat proc.Stat) bool {
		if stat.Parent != os.Getpid() && t.members[stat.Parent] == nil {
			return false
		}
		if handle, err := proc.System.Open(stat); err == nil {
			t.members[stat.PID] = handle
		}
		return true
	})
	return bytes
}
