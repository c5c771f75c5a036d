// Package cause picks, from the output of a program that has ended, the line that says why.
// That is seldom the first or the last: a crash goes on for pages of stack, and libraries log around an error.
package cause

import (
	"bytes"
	"regexp"
	"strings"
	"sync"
	"unicode"
)

const (
	// keptLines is how far back a cause may lie, not counting stack dumps. A program that
	// wrote more than this after an error has survived it.
	keptLines = 40
	// maxLineBytes is how much of a line is read, which bounds the memory of a Finder.
	maxLineBytes = 2048
	// maxQuoteBytes keeps a quotation to a few lines of a terminal.
	maxQuoteBytes = 300
)

// escapes matches a terminal's control sequences, such as colours.
var escapes = regexp.MustCompile(`\x1b(\[[0-?]*[ -/]*[@-~]|\][^\a\x1b]*\a?|[()][0-9A-Z]|[=>78])`)

// Finder is given all of a program's output, of any size, and keeps what may name the cause of its end.
// The zero value is ready. It is safe for concurrent use.
type Finder struct {
	mu      sync.Mutex
	lines   []string // the latest, without those of stack dumps
	last    string   // the latest line of any kind that is not blank
	pending []byte   // an unfinished line
}

// Of returns the line of output that best says why a program ended, as [Finder.Line] does.
func Of(output string) string {
	var finder Finder
	_, _ = finder.Write([]byte(output))
	return finder.Line()
}

// Write takes more output. It never fails.
func (f *Finder) Write(data []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for rest := data; ; {
		end := bytes.IndexAny(rest, "\r\n")
		if end < 0 {
			f.extend(rest)
			return len(data), nil
		}
		f.extend(rest[:end])
		f.endLine()
		rest = rest[end+1:]
	}
}

// Quote is what to quote of a program's output.
type Quote struct {
	Line string // as from [Finder.Line]
	Last bool   // nothing was written after it
}

// Quote returns the line that Line does, and whether it is the last.
func (f *Finder) Quote() Quote {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.endLine()
	last := shorten(f.last)
	line := last
	if len(f.lines) > 0 {
		line = shorten(choose(f.lines))
	}
	return Quote{Line: line, Last: line == last}
}

// Line returns the line that best says why the program ended, or else its last. A message that
// a runtime spreads over two lines is joined. It is empty if there was no output.
func (f *Finder) Line() string { return f.Quote().Line }

func (f *Finder) extend(data []byte) {
	room := maxLineBytes - len(f.pending)
	f.pending = append(f.pending, data[:min(len(data), room)]...)
}

func (f *Finder) endLine() {
	line := printable(string(f.pending))
	f.pending = f.pending[:0]
	if line == "" {
		return
	}
	f.last = line
	line = line[len(linePrefix.FindString(line)):]
	if line == "" || inDump(line) {
		return
	}
	f.lines = append(f.lines, strings.TrimSpace(line))
	if len(f.lines) > keptLines {
		f.lines = f.lines[1:]
	}
}

// printable removes control sequences, invalid text and trailing space.
func printable(line string) string {
	if strings.Contains(line, "\x1b") {
		line = escapes.ReplaceAllString(line, "")
	}
	line = strings.Map(func(r rune) rune {
		if r != '\t' && (unicode.IsControl(r) || r == unicode.ReplacementChar) {
			return -1
		}
		return r
	}, line)
	return strings.TrimRightFunc(line, unicode.IsSpace)
}

// shorten cuts the middle out of a long line, as a wrapped error has its root at the end.
func shorten(line string) string {
	line = strings.TrimSpace(line)
	if len(line) <= maxQuoteBytes {
		return line
	}
	const half = maxQuoteBytes / 2
	return strings.ToValidUTF8(line[:half]+"…"+line[len(line)-half:], "")
}
