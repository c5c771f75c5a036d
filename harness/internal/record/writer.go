package record

import (
	"bufio"
	"bytes"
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
	// A crash loses at most flushEvery of rows, and a power cut flushesPerSync times
	// that. Syncs are rarer because one costs more than sampling a hundred processes.
	flushEvery     = time.Second
	flushesPerSync = 3
	// reserveBytes of the disk are held back for the end marker and the reports.
	reserveBytes = 4 << 20
)

// Writer appends to a run directory. It is safe for concurrent use. After the
// first error, rows are dropped and the channel of Failed is closed.
type Writer struct {
	dir     string
	lock    *os.File
	reserve *os.File // holds reserveBytes; it has no name, so it goes with this process; may be nil
	origin  time.Duration
	failed  chan struct{}
	stop    chan struct{}
	tasks   sync.WaitGroup

	mu      sync.Mutex
	file    *os.File
	buffer  *bufio.Writer
	line    bytes.Buffer // reused, so that a large tick makes no garbage
	segment int
	written int   // bytes in this segment
	rows    int64 // in all segments
	err     error
}

// Claim makes dir if need be and takes it for one run. It must be empty.
func Claim(dir string) (*Writer, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, fmt.Errorf("make the run directory: %w", err)
	}
	lock, err := lockRun(dir)
	if errors.Is(err, errInUse) {
		err = fmt.Errorf("%w: name a new one with --out", err)
	}
	if err != nil {
		return nil, err
	}
	if names, _ := lock.Readdirnames(1); len(names) > 0 {
		lock.Close()
		advice := "name a new or empty one with --out"
		if Begun(dir) {
			advice += ", or go on with its run with --resume"
		}
		return nil, fmt.Errorf("run directory %s is not empty: %s", dir, advice)
	}
	return newWriter(dir, lock), nil
}

func newWriter(dir string, lock *os.File) *Writer {
	return &Writer{
		dir:    dir,
		lock:   lock,
		buffer: bufio.NewWriterSize(nil, 64<<10),
		failed: make(chan struct{}),
		stop:   make(chan struct{}),
	}
}

// Begin writes the header and the scenario, and starts the run's clock.
func (w *Writer) Begin(header Header, scenario []byte) error {
	header.Version = Version
	if err := header.checkLimits(); err != nil {
		return fmt.Errorf("the run could not be read back, as %w", err)
	}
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
	w.reserve = reserveSpace(w.dir)
	w.tasks.Go(w.keepFlushed)
}

// reserveSpace returns a file that holds reserveBytes of the disk until it is
// closed. It is nil if there is not that much room: the rows then get what there is.
func reserveSpace(dir string) *os.File {
	file, err := os.OpenFile(dir, os.O_WRONLY|unix.O_TMPFILE, 0o600)
	if err != nil {
		return nil
	}
	if unix.Fallocate(int(file.Fd()), 0, 0, reserveBytes) != nil {
		file.Close()
		return nil
	}
	return file
}

// Append stamps a row with the time and adds it.
func (w *Writer) Append(row Row) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err != nil || w.file == nil {
		return
	}
	row.T = w.Now()
	w.line.Reset()
	err := json.NewEncoder(&w.line).Encode(&row)
	if err == nil {
		_, err = w.buffer.Write(w.line.Bytes())
		w.written += w.line.Len()
		w.rows++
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
	rows := w.rows
	w.mu.Unlock()
	w.tasks.Wait()

	var err error
	if failure == nil {
		err = w.writeEnd(cut, rows)
	} else {
		w.endAfterFailure(failure)
		err = failure
	}
	if err != nil {
		return fmt.Errorf("write the record in %s: %w", w.dir, err)
	}
	return nil
}

func (w *Writer) writeEnd(cut string, rows int64) error {
	return writeJSON(filepath.Join(w.dir, EndFile), End{At: w.Now(), Cut: cut, Rows: rows})
}

// endAfterFailure writes an end marker that names the failure, if the disk still allows it.
func (w *Writer) endAfterFailure(failure error) {
	cut := "the record could not be written"
	if cause, ok := errors.AsType[unix.Errno](failure); ok {
		cut += " (" + cause.Error() + ")"
	}
	err := dropPartialLine(segmentPath(w.dir, w.segment))
	if err == nil || errors.Is(err, os.ErrNotExist) {
		_ = w.writeEnd(cut, 0) // the first failure is the one to report
	}
}

// Release unlocks the directory.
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
	began := time.Now()
	for flushes := 1; ; flushes++ {
		now := time.Now() // it holds a reading of both clocks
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
	// systems report only on a sync that they are full or broken.
	err := file.Sync()
	if errors.Is(err, unix.ENOSPC) || errors.Is(err, unix.EDQUOT) || errors.Is(err, unix.EIO) {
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
	w.segment++
	w.file = file
	w.written = 0
	return nil
}

// closeSegment syncs, so that after a power cut only the last segment can be incomplete.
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
