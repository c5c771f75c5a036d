// Package text turns the bytes of a log into clean lines, however the log was
// compressed or encoded. It also words the errors and notes that point at a line.
package text

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
)

const (
	// headBytes is how much of a file's start is used to recognise it.
	headBytes = 16 * catalog.KiB
	// maxZstdWindow bounds the memory that a zstd stream can ask for.
	maxZstdWindow = 128 * catalog.MiB

	gzipMagic = "\x1f\x8b"
	zstdMagic = "\x28\xb5\x2f\xfd"
)

// Input is a log, decompressed and decoded.
type Input struct {
	reader  *bufio.Reader
	release func()
}

// Open prepares a log for reading. A read fails once more than limit bytes have been decompressed.
func Open(stored io.Reader, limit int64) (*Input, error) {
	in := &Input{release: func() {}}
	in.readFrom(stored)
	plain, err := in.decompress()
	if err != nil {
		return nil, err
	}
	in.readFrom(Limit(plain, limit))
	unmarked, err := unmarkedEncoding(in.Head())
	if err != nil {
		in.Close()
		return nil, err
	}
	in.readFrom(transform.NewReader(in.reader, unicode.BOMOverride(unmarked)))
	return in, nil
}

// Read implements io.Reader.
func (in *Input) Read(p []byte) (int, error) {
	return in.reader.Read(p)
}

// Head returns the start of the log without consuming it. The bytes are valid until the first Read.
func (in *Input) Head() []byte {
	head, _ := in.reader.Peek(headBytes) // an error comes back on the next read
	return head
}

// Close frees the decompressor. It does not close the underlying reader.
func (in *Input) Close() {
	in.release()
}

func (in *Input) readFrom(r io.Reader) {
	in.reader = bufio.NewReaderSize(&stickyReader{reader: r}, headBytes)
}

func (in *Input) decompress() (io.Reader, error) {
	switch head := in.Head(); {
	case startsWith(head, gzipMagic):
		r, err := gzip.NewReader(in.reader)
		if err != nil {
			return nil, damaged("gzip", err)
		}
		return &decompressedReader{reader: r, compression: "gzip"}, nil
	case startsWith(head, zstdMagic):
		r, err := zstd.NewReader(in.reader, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxZstdWindow))
		if err != nil {
			return nil, fmt.Errorf("start zstd: %w", err)
		}
		in.release = r.Close
		return &decompressedReader{reader: r, compression: "zstd"}, nil
	}
	return in.reader, nil
}

func startsWith(head []byte, magic string) bool {
	return bytes.HasPrefix(head, []byte(magic))
}

func damaged(compression string, err error) error {
	return fmt.Errorf("the %s data is damaged or cut short: %w", compression, err)
}

// A stickyReader repeats its first error. bufio hands an error out only once,
// so without this a Peek could swallow it.
type stickyReader struct {
	reader io.Reader
	err    error
}

func (s *stickyReader) Read(p []byte) (n int, err error) {
	if s.err == nil {
		n, s.err = s.reader.Read(p)
	}
	return n, s.err
}

// A decompressedReader names the compression in its errors.
type decompressedReader struct {
	reader      io.Reader
	compression string
}

func (d *decompressedReader) Read(p []byte) (int, error) {
	n, err := d.reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = damaged(d.compression, err)
	}
	return n, err
}

// Limit returns a reader that fails after limit bytes. io.LimitReader would
// report the end of the log instead, and half of it would be judged.
func Limit(r io.Reader, limit int64) io.Reader {
	return &limitedReader{reader: r, limit: limit}
}

type limitedReader struct {
	reader io.Reader
	limit  int64
	read   int64
}

func (l *limitedReader) Read(p []byte) (int, error) {
	n, err := l.reader.Read(p)
	l.read += int64(n)
	if l.read > l.limit {
		return 0, fmt.Errorf("the log is over the limit of %d MiB when decompressed: thin it or split it",
			l.limit/catalog.MiB)
	}
	return n, err
}
