package logs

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
)

// headBytes is how much of a file's start is used to recognise it.
const headBytes = 16 << 10

// An input is a log as UTF-8, however it was stored.
type input struct {
	*bufio.Reader
	close func()
}

func openInput(r io.Reader, limit int64) (*input, error) {
	in := &input{close: func() {}}
	in.wrap(r)
	plain, err := in.decompress()
	if err != nil {
		return nil, err
	}
	in.wrap(&cappedReader{r: plain, limit: limit})
	if err := in.decode(); err != nil {
		in.close()
		return nil, err
	}
	return in, nil
}

func (in *input) wrap(r io.Reader) { in.Reader = bufio.NewReaderSize(&stickyReader{r: r}, headBytes) }

func (in *input) head() []byte {
	head, _ := in.Peek(headBytes) // an error comes back on the next read
	return head
}

func (in *input) startsWith(magic string) bool { return bytes.HasPrefix(in.head(), []byte(magic)) }

func (in *input) decompress() (io.Reader, error) {
	switch {
	case in.startsWith("\x1f\x8b"):
		r, err := gzip.NewReader(in.Reader)
		if err != nil {
			return nil, fmt.Errorf("the gzip data is damaged or cut short: %w", err)
		}
		return &unpackedReader{r, "gzip"}, nil
	case in.startsWith("\x28\xb5\x2f\xfd"):
		r, err := zstd.NewReader(in.Reader, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
		if err != nil {
			return nil, fmt.Errorf("start zstd: %w", err)
		}
		in.close = r.Close
		return &unpackedReader{r, "zstd"}, nil
	}
	return in.Reader, nil
}

func (in *input) decode() error {
	head := in.head()
	var zeros [2]int // at even and odd offsets: UTF-16 puts one beside each ASCII letter
	controls := 0
	for i, b := range head {
		if b == 0 {
			zeros[i%2]++
		} else if b < '\a' || b > '\r' && b < 0x1b {
			controls++
		}
	}
	utf16 := func(order unicode.Endianness) {
		in.wrap(transform.NewReader(in.Reader, unicode.UTF16(order, unicode.UseBOM).NewDecoder()))
	}
	switch {
	case in.startsWith("\xff\xfe\x00\x00"), in.startsWith("\x00\x00\xfe\xff"):
		return errors.New("the file is UTF-32: save it as UTF-8")
	case in.startsWith("\xff\xfe"), zeros[1] > len(head)/3 && zeros[0] < zeros[1]/8:
		utf16(unicode.LittleEndian)
	case in.startsWith("\xfe\xff"), zeros[0] > len(head)/3 && zeros[1] < zeros[0]/8:
		utf16(unicode.BigEndian)
	case in.startsWith("PK\x03\x04"), in.startsWith("\xd0\xcf\x11\xe0"):
		return errors.New("the file is a workbook or a zip archive: save the sheet as CSV, or unpack the archive")
	case len(head) > 262 && string(head[257:262]) == "ustar":
		return errors.New("the file is a tar archive: unpack it and name the logs inside")
	case controls > 2+len(head)/50:
		return errors.New("the file is not text, nor text compressed with gzip or zstd")
	case in.startsWith("\xef\xbb\xbf"):
		_, err := in.Discard(3)
		return err
	}
	return nil
}

// A stickyReader repeats its first error, which bufio hands out only once,
// and so perhaps to a Peek.
type stickyReader struct {
	r   io.Reader
	err error
}

func (s *stickyReader) Read(p []byte) (n int, err error) {
	if s.err == nil {
		n, s.err = s.r.Read(p)
	}
	return n, s.err
}

// An unpackedReader says that its errors are those of the compression.
type unpackedReader struct {
	r    io.Reader
	kind string
}

func (u *unpackedReader) Read(p []byte) (int, error) {
	n, err := u.r.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = fmt.Errorf("the %s data is damaged or cut short: %w", u.kind, err)
	}
	return n, err
}

// A cappedReader fails past its limit, where io.LimitReader would pretend
// that the log had ended.
type cappedReader struct {
	r           io.Reader
	limit, read int64
}

func (c *cappedReader) Read(p []byte) (int, error) {
	n, err := c.r.Read(p)
	if c.read += int64(n); c.read > c.limit {
		return 0, fmt.Errorf("the log is over the limit of %d MiB when decompressed: thin it or split it", c.limit>>20)
	}
	return n, err
}
