// Package bundle packs a run into one archive that is safe to attach to a bug
// report, and reads such an archive. It changes names and never a number, so that
// the archive is judged the same as the run.
package bundle

import (
	"archive/tar"
	"bufio"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

const (
	// version is the format of the bundles that this package writes.
	version = 1
	// folder holds every entry, so that unpacking makes one directory.
	folder       = "gpusoak-bundle"
	manifestFile = "bundle.json"

	// These bound the memory that the index of an untrusted archive can take. At
	// 8 MiB of rows an entry, they allow a record of a terabyte.
	mostEntries = 1 << 17
	longestName = 255
	// longestManifest leaves room for whatever a later format adds.
	longestManifest = 1 << 20
)

type manifest struct {
	Version int  `json:"version"`
	Live    bool `json:"live,omitempty"` // the run was still going when it was bundled
}

// archive reads entries in place. Nothing is unpacked, so no entry can
// reach the file system, whatever its name, kind or size.
type archive struct {
	file    io.ReaderAt
	places  map[string]int // the position among the entries of each regular file directly in folder
	entries *tar.Reader
	stream  io.Reader // what entries reads
	next    int       // the place of the entry that comes next
}

// Read opens the bundle in file, which must stay open while the record is in use.
func Read(file *os.File) (*record.Record, error) {
	name := file.Name()
	a := &archive{file: file, places: map[string]int{}}
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	err = a.index(&allowance{fileBytes: info.Size()})
	_, isBundle := a.places[manifestFile]
	switch {
	case errors.Is(err, errTooLarge):
		return nil, fmt.Errorf("bundle %s is %w", name, err)
	case !isBundle:
		return nil, fmt.Errorf("%s is not a run directory or a bundle: "+
			"gpusoak bundle makes one, and gpusoak analyze reads memory logs", name)
	case err != nil:
		return nil, fmt.Errorf("bundle %s is damaged or was cut short (%w): get a new copy", name, err)
	}
	return a.record(name)
}

func (a *archive) record(name string) (*record.Record, error) {
	var m manifest
	entry, err := a.Open(manifestFile)
	if err == nil {
		err = json.NewDecoder(io.LimitReader(entry, longestManifest)).Decode(&m)
	}
	_, hasHeader := a.places[record.HeaderFile]
	switch {
	case m.Version > version:
		return nil, fmt.Errorf("bundle %s has format version %d and this gpusoak reads up to %d: use a newer gpusoak",
			name, m.Version, version)
	case err != nil || m.Version < 1:
		return nil, fmt.Errorf("bundle %s is damaged: its %s gives no version", name, manifestFile)
	case !hasHeader:
		return nil, fmt.Errorf("bundle %s is damaged: it has no %s", name, record.HeaderFile)
	}
	stored, err := record.Read(name, a)
	if err == nil {
		stored.Live = m.Live
	}
	return stored, err
}

func (a *archive) rewind() error {
	whole := io.NewSectionReader(a.file, 0, math.MaxInt64)
	stream, err := gzip.NewReader(bufio.NewReaderSize(whole, 64<<10))
	if err != nil {
		return err
	}
	a.stream = stream
	a.entries = tar.NewReader(stream)
	a.next = 0
	return nil
}

// index reads the whole archive to note its entries, which also verifies its checksum.
func (a *archive) index(allowed *allowance) error {
	if err := a.rewind(); err != nil {
		return err
	}
	for ; a.next < mostEntries; a.next++ {
		header, err := a.entries.Next()
		if errors.Is(err, io.EOF) {
			// The checksum comes after the last entry.
			_, err = io.Copy(io.Discard, a.stream)
			return cmp.Or(err, allowed.checkOrder(a.places))
		}
		if err != nil {
			return err
		}
		if err := allowed.addEntry(header.Size); err != nil {
			return err
		}
		dir, name := path.Split(strings.TrimPrefix(header.Name, "./"))
		if dir != folder+"/" || header.Typeflag != tar.TypeReg || len(name) > longestName {
			continue
		}
		// Otherwise gpusoak might judge one copy while tar unpacks the other.
		if _, twice := a.places[name]; twice {
			return fmt.Errorf("it holds %q twice", name)
		}
		a.places[strings.Clone(name)] = a.next
		if err := allowed.addRows(name, a.entries); err != nil {
			return err
		}
	}
	return fmt.Errorf("it has over %d entries", mostEntries)
}

// Open reads forward to an entry. It starts again from the beginning only for one that it has passed.
func (a *archive) Open(name string) (io.ReadCloser, error) {
	place, found := a.places[name]
	var err error
	if !found {
		err = fs.ErrNotExist
	} else if a.entries == nil || place < a.next {
		err = a.rewind()
	}
	for ; err == nil && a.next <= place; a.next++ {
		_, err = a.entries.Next()
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: name, Err: err}
	}
	return io.NopCloser(a.entries), nil
}

func (a *archive) Names() []string { return slices.Collect(maps.Keys(a.places)) }
