package record

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// A run directory has two locks, which the kernel drops however their holders
// end. The run's own is a flock. The trace is a read lock that its helpers
// inherit, and so lasts until they have stopped what the run started.

// errTaken says that another run has the directory.
var errTaken = errors.New("is in use by another run")

func lockRun(dir string) (*os.File, error) {
	// A reader holds the lock for an instant, to see whether the run is live.
	const tries, pause = 5, 20 * time.Millisecond
	lock, err := os.Open(dir)
	if err != nil {
		return nil, fmt.Errorf("open the run directory: %w", err)
	}
	for range tries {
		// A file system without locks is no reason to refuse a run.
		if !errors.Is(unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB), unix.EWOULDBLOCK) {
			return lock, nil
		}
		time.Sleep(pause)
	}
	lock.Close()
	return nil, fmt.Errorf("run directory %s %w", dir, errTaken)
}

func locked(dir string) bool {
	file, err := os.Open(dir)
	if err != nil {
		return false
	}
	defer file.Close()
	return errors.Is(unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB), unix.EWOULDBLOCK)
}

// Trace waits until the helpers of an earlier run in the directory are gone,
// calling waiting once if they are not, and gives the file for this run's to hold.
func (w *Writer) Trace(ctx context.Context, waiting func()) (*os.File, error) {
	for first := true; ; first = false {
		held := unix.Flock_t{Type: unix.F_WRLCK}
		if unix.FcntlFlock(w.lock.Fd(), unix.F_OFD_GETLK, &held) != nil || held.Type == unix.F_UNLCK {
			break
		}
		if first {
			waiting()
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("processes of the earlier run are still there: %w", ctx.Err())
		case <-time.After(100 * time.Millisecond):
		}
	}
	trace, err := os.Open(w.dir)
	if err == nil {
		_ = unix.FcntlFlock(trace.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_RDLCK}) // as for the run's lock
	}
	return trace, err
}
