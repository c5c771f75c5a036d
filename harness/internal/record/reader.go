package record

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"golang.org/x/sys/unix"
)

// Source is where the files of a record are.
type Source interface {
	// Open returns a file, which has to stay readable only until the next call.
	Open(name string) (io.ReadCloser, error)
	Names() []string
}

type directory string

func (d directory) Open(name string) (io.ReadCloser, error) {
	return os.Open(filepath.Join(string(d), name))
}

func (d directory) Names() (names []string) {
	entries, _ := os.ReadDir(string(d))
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names
}

// Record is a stored run, finished or not.
type Record struct {
	Header Header
	End    *End // nil when the run was killed or is still going
	Live   bool // a run is writing to it

	source Source
}

// Open reads the header and end marker of the run in dir.
func Open(dir string) (*Record, error) {
	r, err := Read(dir, directory(dir))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR) {
		if _, err := os.Stat(dir); err != nil {
			return nil, fmt.Errorf("open the run: %w", err)
		}
		return nil, fmt.Errorf("%s is not a run directory: it has no %s%s", dir, HeaderFile, hint(dir))
	}
	if err == nil && r.End == nil {
		r.Live = locked(dir)
	}
	return r, err
}

// hint adds to the error for a directory that is not a run, by what it holds instead.
func hint(dir string) string {
	for _, below := range []string{"*", "*/*"} {
		if found, _ := fs.Glob(os.DirFS(dir), below+"/"+HeaderFile); len(found) > 0 {
			return "; name one of the runs in it, such as " + filepath.Join(dir, filepath.Dir(found[0]))
		}
	}
	if _, err := os.Stat(filepath.Join(dir, "result.json")); err == nil {
		return "; it holds only reports, with no record to judge again"
	}
	return ""
}

// Read is Open for a record that may not be a directory. Errors call it name.
func Read(name string, source Source) (*Record, error) {
	data, err := readSmall(source, HeaderFile)
	if err != nil {
		return nil, fmt.Errorf("open the run: %w", err)
	}
	if err := checkHeaderLists(data); err != nil {
		return nil, fmt.Errorf("%s is refused: %w", filepath.Join(name, HeaderFile), err)
	}
	r := &Record{source: source}
	// The version is looked at first: a newer header may not fit these types.
	err = json.Unmarshal(data, &r.Header)
	if r.Header.Version > Version {
		return nil, fmt.Errorf("run %s has format version %d and this gpusoak reads up to %d: use a newer gpusoak",
			name, r.Header.Version, Version)
	}
	if err == nil {
		err = r.Header.validate()
	}
	if err != nil {
		return nil, fmt.Errorf("%s is damaged: %w", filepath.Join(name, HeaderFile), err)
	}
	r.End = readEnd(source)
	return r, nil
}

// validate checks what judging relies on.
func (h *Header) validate() error {
	if h.Version < 1 || h.Sample <= 0 {
		return errors.New("it lacks a version or a sample interval")
	}
	if err := h.checkLimits(); err != nil {
		return err
	}
	for _, pattern := range h.Ignore {
		if _, err := regexp.Compile(pattern); err != nil {
			return err
		}
	}
	return nil
}

// readEnd returns nil if the end marker is missing or damaged.
func readEnd(source Source) *End {
	data, err := readSmall(source, EndFile)
	if err != nil {
		return nil
	}
	var end End
	if json.Unmarshal(data, &end) != nil {
		return nil
	}
	return &end
}

// readSmall reads at most longestRow bytes. A longer file is not ours, and fails to parse once it is cut.
func readSmall(source Source, name string) ([]byte, error) {
	file, err := source.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, longestRow))
}

// PackedSegment names a compressed segment. They are numbered from 1.
func PackedSegment(number int) string { return segmentPath("", number) + compressedSuffix }

// Rows yields the rows in order. What cannot be read is yielded as a Damage
// event and skipped. A half-written last line of a run that did not end is no damage.
func (r *Record) Rows(yield func(Row) bool) {
	last := r.lastSegment()
	cursor := cursor{source: r.source, yield: yield}
	for number := 1; number <= last && !cursor.done; number++ {
		cursor.readSegment(segmentPath("", number), number == last && r.End == nil)
		if cursor.damages >= mostDamages {
			cursor.giveUp(fmt.Sprintf("%d rows or files are damaged", cursor.damages))
		}
	}
	if r.End == nil || cursor.damages > 0 {
		return
	}
	// A bundle's rows are cut into segments anew, and its last one may be full.
	_, isAsWritten := r.source.(directory)
	switch {
	case cursor.rows < r.End.Rows:
		cursor.report(fmt.Sprintf("the run wrote %d rows and %d are left, so a rows-* file is lost or cut short",
			r.End.Rows, cursor.rows))
	case r.End.Rows == 0 && isAsWritten && cursor.filledSegment:
		cursor.report(PackedSegment(last+1) + " is lost: the run began it when the one before was full")
	}
}

// lastSegment is at least 1, so that a record with no rows shows as damaged.
func (r *Record) lastSegment() int {
	last := 1
	for _, name := range r.source.Names() {
		if number, isSegment := segmentNumber(name); isSegment {
			last = max(last, number)
		}
	}
	return last
}
