package record

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"path/filepath"

	"github.com/klauspost/compress/zstd"
)

// cursor is the state of one pass over the rows.
type cursor struct {
	source Source
	yield  func(Row) bool
	now    Millis
	done   bool

	rows    int64 // that were read
	damages int
	// filledSegment is set when the latest row is the one after which a Writer begins another segment.
	filledSegment bool
}

func (c *cursor) emit(row Row) {
	c.now = row.T
	c.done = c.done || !c.yield(row)
}

func (c *cursor) report(text string) {
	c.damages++
	c.emit(Row{T: c.now, Event: &Event{Kind: Damage, Text: text}})
}

func (c *cursor) damage(path string, line int, cause error) {
	c.report(fmt.Sprintf("%s, line %d: %v", filepath.Base(path), line, cause))
}

func (c *cursor) giveUp(why string) {
	c.report(why + ", so the rest of the record was not read")
	c.done = true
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
	decompressor, err := newDecompressor(file)
	if err != nil {
		c.damage(path, 1, err)
		return
	}
	defer decompressor.Close()
	limited := &io.LimitedReader{R: decompressor, N: longestSegment}
	c.readLines(path, limited, false)
	if limited.N == 0 {
		c.giveUp(fmt.Sprintf("%s unpacks to %d MiB or more", filepath.Base(path), longestSegment>>20))
	}
}

func newDecompressor(packed io.Reader) (*zstd.Decoder, error) {
	return zstd.NewReader(packed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(longestRow))
}

func (c *cursor) readLines(path string, source io.Reader, mayEndMidLine bool) {
	lines := bufio.NewScanner(source)
	lines.Buffer(make([]byte, 64<<10), longestRow)
	// A line's error is reported one line late, when it is known not to be the half-written last one.
	var pending error
	number := 0
	size := 0
	damagesBefore := c.damages
	c.filledSegment = false
	for !c.done && lines.Scan() {
		if pending != nil {
			c.damage(path, number, pending)
		}
		number++
		if c.damages-damagesBefore >= mostBadRows {
			c.damage(path, number, fmt.Errorf("after %d bad rows, the rest of this file was not read", mostBadRows))
			return
		}
		hadRoom := size < segmentBytes
		size += len(lines.Bytes()) + 1
		c.filledSegment = hadRoom && size >= segmentBytes
		pending = c.readLine(lines.Bytes())
	}
	if err := lines.Err(); err != nil {
		c.damage(path, number+1, err)
	} else if pending != nil && !mayEndMidLine {
		c.damage(path, number, pending)
	}
}

func (c *cursor) readLine(line []byte) error {
	row, err := decodeRow(line)
	if err != nil {
		return err
	}
	if row.T < c.now {
		return errors.New("its time goes backwards")
	}
	c.rows++
	c.emit(row)
	return nil
}
