package record

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/sys/unix"
)

// longestRow is far above any row that is written; it bounds the memory that a damaged file can take.
const longestRow = 32 << 20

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
	}
}

// lastSegment is at least 1, so that a record with no rows shows as damaged.
func (r *Record) lastSegment() int {
	last := 1
	for _, name := range r.source.Names() {
		var number int
		if _, err := fmt.Sscanf(name, segmentPattern, &number); err == nil {
			last = max(last, number)
		}
	}
	return last
}

// cursor is the state of one pass over the rows.
type cursor struct {
	source Source
	yield  func(Row) bool
	now    Millis
	done   bool
}

func (c *cursor) emit(row Row) {
	c.now = row.T
	c.done = c.done || !c.yield(row)
}

func (c *cursor) damage(path string, line int, cause error) {
	text := fmt.Sprintf("%s, line %d: %v", filepath.Base(path), line, cause)
	c.emit(Row{T: c.now, Event: &Event{Kind: Damage, Text: text}})
}

func (c *cursor) readSegment(path string, mayEndMidLine bool) {
	// The plain file goes only once the compressed one is whole, so in this order
	// one of them is found even while the run is going.
	file, err := c.source.Open(path)
	if err == nil {
		defer file.Close()
		c.readLines(path, file, mayEndMidLine)
		return
	}
	path += compressedSuffix
	file, err = c.source.Open(path)
	if err != nil {
		c.damage(path, 1, errors.Unwrap(err))
		return
	}
	defer file.Close()
	decompressor, err := zstd.NewReader(file, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(longestRow))
	if err != nil {
		c.damage(path, 1, err)
		return
	}
	defer decompressor.Close()
	c.readLines(path, decompressor, false)
}

func (c *cursor) readLines(path string, source io.Reader, mayEndMidLine bool) {
	lines := bufio.NewScanner(source)
	lines.Buffer(make([]byte, 64<<10), longestRow)
	// A line's error is reported one line late, when it is known not to be the half-written last one.
	var pending error
	number := 0
	for !c.done && lines.Scan() {
		if pending != nil {
			c.damage(path, number, pending)
		}
		number++
		row, err := decodeRow(lines.Bytes())
		if err == nil && row.T < c.now {
			err = errors.New("its time goes backwards")
		}
		if err == nil {
			c.emit(row)
		}
		pending = err
	}
	if err := lines.Err(); err != nil {
		c.damage(path, number+1, err)
	} else if pending != nil && !mayEndMidLine {
		c.damage(path, number, pending)
	}
}
