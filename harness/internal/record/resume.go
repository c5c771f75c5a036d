package record

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// Reclaim takes the directory of a run that did not reach its end. It changes
// nothing there until Resume.
func Reclaim(dir string) (*Writer, *Record, error) {
	if _, err := Open(dir); err != nil {
		return nil, nil, err
	}
	lock, err := lockRun(dir)
	if err != nil {
		return nil, nil, err
	}
	// Read again, as the run may have ended before the lock was taken.
	stored, err := Read(dir, directory(dir))
	if err == nil && stored.End != nil && stored.End.Cut == "" {
		err = fmt.Errorf("run %s is finished, so there is nothing to resume: gpusoak report judges it again", dir)
	}
	if err != nil {
		lock.Close()
		return nil, nil, err
	}
	w := newWriter(dir, lock)
	w.segment = stored.lastSegment()
	w.rows = stored.rowsWritten()
	return w, stored, nil
}

// rowsWritten trusts the end marker over the segments, so that rows which were
// lost before a resumption are still missed after it.
func (r *Record) rowsWritten() int64 {
	if r.End != nil && r.End.Rows > 0 {
		return r.End.Rows
	}
	var count int64
	for range r.Rows {
		count++
	}
	return count
}

// Resume continues the record in a new segment, whose first row is gap. The run's
// clock continues just after last, the time of the last row.
func (w *Writer) Resume(last Millis, gap Event) error {
	// The reports of the shorter run are removed first, so that they are never found beside a longer record.
	for _, name := range []string{"result.json", "report.txt", "report.html", EndFile} {
		if err := os.Remove(filepath.Join(w.dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := dropPartialLine(segmentPath(w.dir, w.segment)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	earlier := w.segment
	w.origin = Monotonic() - time.Duration(last+1)*time.Millisecond
	if err := w.nextSegment(); err != nil {
		return err
	}
	w.start()
	w.Append(Row{Event: &gap})
	w.tasks.Go(func() {
		for number := 1; number <= earlier; number++ {
			_ = compress(segmentPath(w.dir, number)) // most are compressed already
		}
	})
	return nil
}

// dropPartialLine removes a half-written last line from a plain segment. It would
// count as damage once the run has more rows or an end marker.
func dropPartialLine(path string) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	whole := bytes.TrimSuffix(data, []byte("\n"))
	start := bytes.LastIndexByte(whole, '\n') + 1
	if _, err := decodeRow(whole[start:]); err == nil {
		return nil
	}
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(file.Truncate(int64(start)), file.Sync(), file.Close())
}
