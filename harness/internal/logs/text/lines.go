package text

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
)

const maxLineBytes = catalog.MiB

var startsJSONArray = regexp.MustCompile(`^\s*\[\s*\{`)

// Scanner yields lines as they looked on the screen. A line ends at LF, CRLF or CR.
// A JSON array that is too long for one line comes in pieces, which each end after a record.
type Scanner struct {
	scanner      *bufio.Scanner
	number       int
	unterminated bool
	// inPieces is set when the current line is a piece of a longer one, which goes on.
	inPieces bool
}

// NewScanner returns a scanner of the lines in r.
func NewScanner(r io.Reader) *Scanner {
	s := &Scanner{scanner: bufio.NewScanner(r)}
	s.scanner.Buffer(make([]byte, 64*catalog.KiB), maxLineBytes+len("\r\n"))
	s.scanner.Split(s.split)
	return s
}

// Scan moves to the next line. It returns false at the end, and after an error.
func (s *Scanner) Scan() bool {
	goesOn := s.inPieces
	if !s.scanner.Scan() {
		return false
	}
	if !goesOn {
		s.number++
	}
	return true
}

// Line returns the current line, cleaned.
func (s *Scanner) Line() string {
	return Clean(s.scanner.Text())
}

// Number returns the current line's number, from 1.
func (s *Scanner) Number() int {
	return s.number
}

// Unterminated reports whether the current line has no line end, and so may be cut short.
func (s *Scanner) Unterminated() bool {
	return s.unterminated
}

// Err returns the error that stopped the scan, if there was one.
func (s *Scanner) Err() error {
	err := s.scanner.Err()
	if errors.Is(err, bufio.ErrTooLong) {
		return LineError(s.number+1, "longer than the limit of %d MiB for a line", maxLineBytes/catalog.MiB)
	}
	return err
}

func (s *Scanner) split(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := slices.IndexFunc(data, func(b byte) bool { return b == '\n' || b == '\r' })
	if end < 0 && len(data) >= maxLineBytes && (s.inPieces || startsJSONArray.Match(data)) {
		if last := bytes.LastIndex(data, []byte("},")); last >= 0 {
			s.inPieces = true
			return last + len("},"), data[:last+len("},")], nil
		}
	}
	if end >= 0 || atEOF {
		s.inPieces = false
	}
	switch {
	case end < 0 && atEOF && len(data) > 0:
		s.unterminated = true
		return len(data), data, nil
	case end < 0:
		return 0, nil, nil
	case data[end] == '\r' && end+1 == len(data) && !atEOF:
		return 0, nil, nil // an LF may follow
	case bytes.HasPrefix(data[end:], []byte("\r\n")):
		return end + 2, data[:end], nil
	}
	return end + 1, data[:end], nil
}

var terminalEscape = regexp.MustCompile("\x1b(\\[[0-?]*[ -/]*[@-~]|\\][^\a\x1b]*(\a|\x1b\\\\)|[ -/]*[0-~])")

// Clean drops terminal escapes and invisible characters. It gives one spelling to
// no-break spaces, full-width forms, accents and the vertical rules of a drawn table.
func Clean(s string) string {
	if isPrintableASCII(s) {
		return s
	}
	s = terminalEscape.ReplaceAllString(toUTF8(s), "")
	return strings.Map(visibleRune, norm.NFKC.String(s))
}

func isPrintableASCII(s string) bool {
	for i := range len(s) {
		if (s[i] < ' ' || s[i] > '~') && s[i] != '\t' {
			return false
		}
	}
	return true
}

func visibleRune(r rune) rune {
	switch {
	case r == '│', r == '┃':
		return '|'
	case r != '\t' && unicode.In(r, unicode.Cc, unicode.Cf):
		return -1
	}
	return r
}

// CutField returns the first run of characters other than spaces and tabs, and what follows it.
func CutField(s string) (field, rest string) {
	s = strings.TrimLeft(s, " \t")
	if end := strings.IndexAny(s, " \t"); end >= 0 {
		return s[:end], s[end:]
	}
	return s, ""
}
