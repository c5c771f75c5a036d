package record

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// segmentBytes keeps the uncompressed part of a long run small.
	segmentBytes = 8 << 20
	// flushEvery bounds what a crash or a power cut can lose.
	flushEvery = time.Second
)

// Writer appends to a run directory. It is safe for concurrent use. The first
// error sticks: later rows are dropped, and Failed fires.
type Writer struct {
	dir    string
	lock   *os.File
	origin time.Duration
	failed chan struct{}
	stop   chan struct{}
	tasks  sync.WaitGroup

	mu      sync.Mutex
	file    *os.File
	buffer  *bufio.Writer
	segment int
	written int
	err     error
}

// Claim makes dir if need be and takes it for one run. It must be empty.
func Claim(dir string) (*Writer, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, fmt.Errorf("make the run directory: %w", err)
	}
	lock, err := os.Open(dir)
	if err != nil {
		return nil, fmt.Errorf("open the run directory: %w", err)
	}
	// A file system without locks is no reason to refuse a run.
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		lock.Close()
		return nil, fmt.Errorf("run directory %s is in use by another run: name a new one with --out", dir)
	}
	if names, _ := lock.Readdirnames(1); len(names) > 0 {
		lock.Close()
		return nil, fmt.Errorf("run directory %s is not empty: name a new or empty one with --out", dir)
	}
	return &Writer{dir: dir, lock: lock, failed: make(chan struct{}), stop: make(chan struct{})}, nil
}

// Begin writes the header and the scenario, and starts the run's clock.
func (w *Writer) Begin(header Header, scenario []byte) error {
	header.Version = Version
	w.origin = Monotonic()
	if err := WriteFile(filepath.Join(w.dir, ScenarioFile), scenario); err != nil {
		return err
	}
	if err := writeJSON(filepath.Join(w.dir, HeaderFile), header); err != nil {
		return err
	}
	if err := w.nextSegment(); err != nil {
		return err
	}
	w.tasks.Go(w.keepFlushed)
	return nil
}

// Monotonic reads the clock that all processes of a run share.
func Monotonic() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // cannot fail for this clock
	return time.Duration(now.Nano())
}

// At converts a reading of Monotonic to the run's clock.
func (w *Writer) At(monotonic time.Duration) Millis { return MillisOf(monotonic - w.origin) }

// Now reads the run's clock.
func (w *Writer) Now() Millis { return w.At(Monotonic()) }

// Append stamps a row with the time and adds it.
func (w *Writer) Append(row Row) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err != nil || w.file == nil {
		return
	}
	row.T = w.Now()
	line, err := json.Marshal(row)
	if err == nil {
		_, err = w.buffer.Write(append(line, '\n'))
		w.written += len(line) + 1
	}
	if err == nil && w.written >= segmentBytes {
		err = w.nextSegment()
	}
	w.fail(err)
}

// Failed is closed once the record can no longer be written.
func (w *Writer) Failed() <-chan struct{} { return w.failed }

// Finish writes the end marker. Cut is empty if the run reached its planned end.
func (w *Writer) Finish(cut string) error {
	close(w.stop)
	w.mu.Lock()
	w.fail(w.closeSegment())
	err := w.err
	w.mu.Unlock()
	w.tasks.Wait()
	if err != nil {
		return fmt.Errorf("write the record in %s: %w", w.dir, err)
	}
	return writeJSON(filepath.Join(w.dir, EndFile), End{At: w.Now(), Cut: cut})
}

// Release gives the directory up.
func (w *Writer) Release() { w.lock.Close() }

func (w *Writer) fail(err error) {
	if err != nil && w.err == nil {
		w.err = err
		close(w.failed)
	}
}

func (w *Writer) keepFlushed() {
	ticker := time.NewTicker(flushEvery)
	defer ticker.Stop()
	for {
		select {
		case <-w.stop:
			return
		case <-ticker.C:
		}
		w.mu.Lock()
		file := w.file
		if file != nil {
			w.fail(w.buffer.Flush())
		}
		w.mu.Unlock()
		if file != nil {
			// Outside the lock, so that a slow disk does not delay samples.
			// Should the segment close meanwhile, compressing it syncs it.
			_ = file.Sync()
		}
	}
}

func (w *Writer) nextSegment() error {
	if err := w.closeSegment(); err != nil {
		return err
	}
	w.segment++
	file, err := os.OpenFile(segmentPath(w.dir, w.segment), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	w.file, w.buffer, w.written = file, bufio.NewWriterSize(file, 64<<10), 0
	return nil
}

func (w *Writer) closeSegment() error {
	if w.file == nil {
		return nil
	}
	path := w.file.Name()
	err := errors.Join(w.buffer.Flush(), w.file.Close())
	w.file = nil
	if err == nil {
		// A segment that cannot be compressed stays as it is, and reads as well.
		w.tasks.Go(func() { _ = compress(path) })
	}
	return err
}
