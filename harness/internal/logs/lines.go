package logs

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/unicode/norm"
)

// A lineScanner yields lines as they looked on the screen.
type lineScanner struct {
	scanner      *bufio.Scanner
	number       int
	unterminated bool // the last line has no line end, so it may be cut short
}

func newLineScanner(r io.Reader) *lineScanner {
	l := &lineScanner{scanner: bufio.NewScanner(r)}
	l.scanner.Buffer(make([]byte, 64<<10), maxLineBytes+len("\r\n"))
	l.scanner.Split(l.split)
	return l
}

func (l *lineScanner) next() (string, bool) {
	if !l.scanner.Scan() {
		return "", false
	}
	l.number++
	return cleanText(l.scanner.Text()), true
}

func (l *lineScanner) err() error {
	err := l.scanner.Err()
	if errors.Is(err, bufio.ErrTooLong) {
		return lineError(l.number+1, "longer than the limit of %d MiB for a line", maxLineBytes>>20)
	}
	return err
}

// split ends a line at LF, CRLF or CR.
func (l *lineScanner) split(data []byte, atEOF bool) (int, []byte, error) {
	end := slices.IndexFunc(data, func(b byte) bool { return b == '\n' || b == '\r' })
	switch {
	case end < 0 && atEOF && len(data) > 0:
		l.unterminated = true
		return len(data), data, nil
	case end < 0, data[end] == '\r' && end+1 == len(data) && !atEOF:
		return 0, nil, nil
	case bytes.HasPrefix(data[end:], []byte("\r\n")):
		return end + 2, data[:end], nil
	}
	return end + 1, data[:end], nil
}

var terminalEscape = regexp.MustCompile("\x1b(\\[[0-?]*[ -/]*[@-~]|\\][^\a\x1b]*(\a|\x1b\\\\)|[ -/]*[0-~])")

// cleanText drops terminal escapes and invisible characters, and folds
// no-break spaces, full-width forms and the spellings of an accent into one.
func cleanText(s string) string {
	plain := true
	for i := 0; i < len(s) && plain; i++ {
		plain = s[i]-' ' < 0x7f-' ' || s[i] == '\t'
	}
	if plain {
		return s
	}
	if !utf8.ValidString(s) {
		// Every byte is legal in this encoding, which is what Excel saves in the West.
		s, _ = charmap.Windows1252.NewDecoder().String(s)
	}
	return strings.Map(func(r rune) rune {
		switch {
		case r == '│', r == '┃':
			return '|'
		case r != '\t' && unicode.In(r, unicode.Cc, unicode.Cf):
			return -1
		}
		return r
	}, norm.NFKC.String(terminalEscape.ReplaceAllString(s, "")))
}
