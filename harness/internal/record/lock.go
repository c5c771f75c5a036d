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
// end. The run itself holds a flock. Its helper processes inherit a read lock,
// which so lasts until they have stopped everything that the run started.

// errInUse says that another run has the directory.
var errInUse = errors.New("is in use by another run")

func lockRun(dir string) (*os.File, error) {
	// A reader holds the lock for an instant, to see whether the run is live.
	const (
		tries = 5
		pause = 20 * time.Millisecond
	)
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
	return nil, fmt.Errorf("run directory %s %w", dir, errInUse)
}

// locked reports whether a run holds the directory.
func locked(dir string) bool {
	file, err := os.Open(dir)
	if err != nil {
		return false
	}
	defer file.Close()
	return errors.Is(unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB), unix.EWOULDBLOCK)
}

// Trace returns the locked file that this run's helper processes are to inherit.
// It first waits until those of an earlier run in the directory are gone, and
// calls waiting once if there are any.
func (w *Writer) Trace(ctx context.Context, waiting func()) (*os.File, error) {
	for first := true; w.helpersRemain(); first = false {
		if first {
			waiting()
		}
		select {
		case <-ctx.Done():
			return nil, fmt.Errorf("processes of the earlier run are still there: %w", ctx.Err())
		case <-time.After(100 * time.Millisecond):
		}
	}
	file, err := os.Open(w.dir)
	if err != nil {
		return nil, err
	}
	// A file system without locks is no reason to refuse a run.
	_ = unix.FcntlFlock(file.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_RDLCK})
	return file, nil
}

// helpersRemain reports whether any process holds the read lock of a run's helpers.
func (w *Writer) helpersRemain() bool {
	held := unix.Flock_t{Type: unix.F_WRLCK}
	err := unix.FcntlFlock(w.lock.Fd(), unix.F_OFD_GETLK, &held)
	return err == nil && held.Type != unix.F_UNLCK
}
