package bundle

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"iter"
	"os"
	"path"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

// segmentBytes bounds the rows that are in memory: tar needs an entry's size
// before its content.
const segmentBytes = 8 << 20

// writer appends to an archive. After the first error it writes nothing more.
type writer struct {
	file    *os.File
	stream  *gzip.Writer
	entries *tar.Writer
	stamp   time.Time
	places  map[string]int
	count   int
	err     error
}

func newWriter(file *os.File, stamp time.Time) *writer {
	stream := gzip.NewWriter(file)
	return &writer{
		file:    file,
		stream:  stream,
		entries: tar.NewWriter(stream),
		stamp:   stamp.Truncate(time.Second),
		places:  map[string]int{},
	}
}

// add writes one entry. It has no owner, because that would reveal a user.
func (w *writer) add(name string, data []byte) {
	if w.err == nil {
		header := &tar.Header{Name: path.Join(folder, name), Size: int64(len(data)), Mode: 0o644, ModTime: w.stamp}
		w.err = w.entries.WriteHeader(header)
	}
	if w.err == nil {
		_, w.err = w.entries.Write(data)
	}
	w.places[name] = w.count
	w.count++
}

func addJSON[T manifest | record.Header | record.End](w *writer, name string, value T) {
	data, err := json.MarshalIndent(value, "", "  ")
	w.err = errors.Join(w.err, err)
	w.add(name, append(data, '\n'))
}

// addRows writes at least one segment, as a record with none is damaged. It counts the rows.
func (w *writer) addRows(rows iter.Seq[record.Row]) (count int64) {
	compressor, err := zstd.NewWriter(nil,
		zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20), zstd.WithZeroFrames(true))
	w.err = errors.Join(w.err, err)
	if w.err != nil {
		return 0
	}
	defer compressor.Close()
	var plain bytes.Buffer
	lines := json.NewEncoder(&plain)
	number := 0
	closeSegment := func() {
		number++
		w.add(record.PackedSegment(number), compressor.EncodeAll(plain.Bytes(), nil))
		plain.Reset()
	}
	for row := range rows {
		if plain.Len() >= segmentBytes {
			closeSegment()
		}
		w.err = errors.Join(w.err, lines.Encode(row))
		if w.err != nil {
			return count
		}
		count++
	}
	closeSegment()
	return count
}

// readBack opens the record that has been written so far.
func (w *writer) readBack() (*record.Record, error) {
	if w.err == nil {
		w.err = errors.Join(w.entries.Flush(), w.stream.Flush())
	}
	if w.err != nil {
		return nil, w.err
	}
	return (&archive{file: w.file, places: w.places}).record(w.file.Name())
}

func (w *writer) finish() error {
	if w.err != nil {
		return w.err
	}
	return errors.Join(w.entries.Close(), w.stream.Close(), w.file.Sync())
}
