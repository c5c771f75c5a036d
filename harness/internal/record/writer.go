package record

import (
	"bufio"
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
	// flushEvery bounds what a crash can lose, and that times flushesPerSync
	// what a power cut can. A sync costs more than sampling a hundred processes.
	flushEvery     = time.Second
	flushesPerSync = 3
	// reserveBytes of the disk are held back for the end marker and the reports.
	reserveBytes = 4 << 20
)

// Writer appends to a run directory. It is safe for concurrent use. The first
// error sticks: later rows are dropped, and Failed fires.
type Writer struct {
	dir     string
	lock    *os.File
	reserve *os.File // nameless, so that it goes with this process; may be nil
	origin  time.Duration
	failed  chan struct{}
	stop    chan struct{}
	tasks   sync.WaitGroup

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
	lock, err := lockRun(dir)
	if errors.Is(err, errTaken) {
		err = fmt.Errorf("%w: name a new one with --out", err)
	}
	if err != nil {
		return nil, err
	}
	if names, _ := lock.Readdirnames(1); len(names) > 0 {
		lock.Close()
		return nil, fmt.Errorf("run directory %s is not empty: name a new or empty one with --out, or go on with its run with --resume", dir)
	}
	return newWriter(dir, lock), nil
}

func newWriter(dir string, lock *os.File) *Writer {
	return &Writer{dir: dir, lock: lock, buffer: bufio.NewWriterSize(nil, 64<<10), failed: make(chan struct{}), stop: make(chan struct{})}
}

// Begin writes the header and the scenario, and starts the run's clock.
func (w *Writer) Begin(header Header, scenario []byte) error {
	header.Version = Version
	w.origin = Monotonic()
	// The header comes last: with it the directory is a run.
	if err := errors.Join(WriteFile(filepath.Join(w.dir, ScenarioFile), scenario), w.nextSegment()); err != nil {
		return err
	}
	if err := writeJSON(filepath.Join(w.dir, HeaderFile), header); err != nil {
		return err
	}
	syncDir(filepath.Dir(w.dir))
	w.start()
	return nil
}

func (w *Writer) start() {
	if reserve, err := os.OpenFile(w.dir, os.O_WRONLY|unix.O_TMPFILE, 0o600); err == nil {
		if w.reserve = reserve; unix.Fallocate(int(reserve.Fd()), 0, 0, reserveBytes) != nil {
			reserve.Close() // what little room there is, the rows need
		}
	}
	w.tasks.Go(w.keepFlushed)
}

// Append stamps a row with the time and adds it.
func (w *Writer) Append(row Row) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err != nil || w.file == nil {
		return
	}
	row.T = w.Now()
	line, err := encode(w.buffer.AvailableBuffer(), &row)
	if err == nil {
		_, err = w.buffer.Write(line)
		w.written += len(line)
	}
	if err == nil && w.written >= segmentBytes {
		err = w.nextSegment()
	}
	w.fail(err)
}

// Failed is closed once the record can no longer be written.
func (w *Writer) Failed() <-chan struct{} { return w.failed }

// Finish writes the end marker. Cut is empty if the run reached its planned end.
// After a failure it still closes the record over the rows that were written.
func (w *Writer) Finish(cut string) error {
	close(w.stop)
	if w.reserve != nil {
		w.reserve.Close()
	}
	w.mu.Lock()
	w.fail(w.closeSegment())
	failure := w.err
	w.mu.Unlock()
	w.tasks.Wait()
	var err error
	if failure != nil {
		var cause unix.Errno
		if cut = "the record could not be written"; errors.As(failure, &cause) {
			cut += " (" + cause.Error() + ")"
		}
		if err = mendTail(segmentPath(w.dir, w.segment)); errors.Is(err, os.ErrNotExist) {
			err = nil
		}
	}
	if err == nil {
		err = writeJSON(filepath.Join(w.dir, EndFile), End{At: w.Now(), Cut: cut})
	}
	if failure != nil {
		err = failure
	}
	if err != nil {
		return fmt.Errorf("write the record in %s: %w", w.dir, err)
	}
	return nil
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
	var clock wallClock
	for flushes, began := 1, time.Now(); ; flushes++ {
		now := time.Now() // it holds both clocks
		if event := clock.step(now, now.Sub(began)); event != nil {
			w.Append(Row{Event: event})
		}
		select {
		case <-w.stop:
			return
		case <-ticker.C:
		}
		w.flush(flushes%flushesPerSync == 0)
	}
}

func (w *Writer) flush(sync bool) {
	w.mu.Lock()
	file := w.file
	if file != nil {
		w.fail(w.buffer.Flush())
	}
	w.mu.Unlock()
	if file == nil || !sync {
		return
	}
	// Outside the lock, so that a slow disk does not delay samples. Some file
	// systems tell only now that they are full or broken.
	if err := file.Sync(); errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) || errors.Is(err, unix.EIO) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.fail(err)
	}
}

func (w *Writer) nextSegment() error {
	if err := w.closeSegment(); err != nil {
		return err
	}
	file, err := os.OpenFile(segmentPath(w.dir, w.segment+1), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	syncDir(w.dir)
	w.buffer.Reset(file)
	w.segment, w.file, w.written = w.segment+1, file, 0
	return nil
}

// closeSegment syncs, so that after a power cut only the last segment can be torn.
func (w *Writer) closeSegment() error {
	if w.file == nil {
		return nil
	}
	path := w.file.Name()
	err := errors.Join(w.buffer.Flush(), w.file.Sync(), w.file.Close())
	w.file = nil
	if err == nil {
		// A segment that cannot be compressed stays as it is, and reads as well.
		w.tasks.Go(func() { _ = compress(path) })
	}
	return err
}
