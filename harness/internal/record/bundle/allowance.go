package bundle

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

// What a bundle may unpack to: some for free, and more for each byte of its file. Times and
// readings differ from row to row, which keeps a real record far below these ratios.
const (
	freeBytes    = 128 << 20
	bytesPerByte = 5000
	freeRows     = 1_000_000
	rowsPerByte  = 20
	// mostReread is the bytes that segments out of order may cause to be read
	// again. It leaves room to repack a long run with tar, which takes files in any order.
	mostReread = 8 << 30
)

var errTooLarge = errors.New("refused as too large")

// allowance keeps the work of judging a bundle in proportion to the size of its file.
type allowance struct {
	fileBytes  int64
	entryBytes int64
	unpacked   record.Tally
}

// addEntry takes the size of any entry, before it is read.
func (a *allowance) addEntry(size int64) error {
	// A sparse entry may claim a size that would overflow the sum.
	a.entryBytes += min(size, a.mostBytes()+1)
	return a.check()
}

// addRows reads an entry, if it is a segment.
func (a *allowance) addRows(name string, entry io.Reader) error {
	if err := a.unpacked.Add(name, entry); err != nil {
		return fmt.Errorf("%w: %w", errTooLarge, err)
	}
	return a.check()
}

func (a *allowance) mostBytes() int64 { return freeBytes + bytesPerByte*a.fileBytes }

func (a *allowance) check() error {
	if max(a.entryBytes, a.unpacked.Bytes) > a.mostBytes() {
		return fmt.Errorf("%w: its %d bytes unpack to over %d MiB, which no run's record does",
			errTooLarge, a.fileBytes, a.mostBytes()>>20)
	}
	if most := freeRows + rowsPerByte*a.fileBytes; a.unpacked.Rows > most {
		return fmt.Errorf("%w: its %d bytes unpack to over %d rows, which no run's record does",
			errTooLarge, a.fileBytes, most)
	}
	return nil
}

// checkOrder takes the place of each entry. A segment that lies before the one
// that it follows is reached by reading the archive from its start.
func (a *allowance) checkOrder(places map[string]int) error {
	// Each entry has a header of this many bytes.
	const tarBlock = 512
	var rewinds int64
	previous := 0
	for _, name := range slices.Sorted(maps.Keys(places)) {
		if !strings.HasPrefix(name, "rows-") {
			continue
		}
		if places[name] < previous {
			rewinds++
		}
		previous = places[name]
	}
	if rewinds > mostReread/(a.entryBytes+tarBlock*int64(len(places)+1)) {
		return fmt.Errorf("%w: %d of its rows-* files are out of order; unpack it, and name the directory",
			errTooLarge, rewinds)
	}
	return nil
}
