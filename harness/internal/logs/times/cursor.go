package times

import (
	"strings"
	"unicode"

	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
)

// A cursor reads a date piece by piece. time.Parse cannot do the job: it needs
// the layout in advance, and cannot find a date at the start of a longer line.
// The methods in this file leave the cursor where it was when they fail.
type cursor struct {
	rest string
	// wholeCell is set when nothing but the time is expected in the text.
	wholeCell bool
}

// at reports whether the next byte is in the set.
func (c *cursor) at(set string) bool {
	if c.rest == "" {
		return false
	}
	// The sets are a few bytes long, so this loop is quicker than a call to strings.IndexByte.
	for i := range len(set) {
		if set[i] == c.rest[0] {
			return true
		}
	}
	return false
}

// oneOf reads one byte of the set.
func (c *cursor) oneOf(set string) bool {
	if !c.at(set) {
		return false
	}
	c.rest = c.rest[1:]
	return true
}

func (c *cursor) literal(s string) (found bool) {
	c.rest, found = strings.CutPrefix(c.rest, s)
	return found
}

func (c *cursor) spaces() {
	for c.rest != "" && c.rest[0] == ' ' {
		c.rest = c.rest[1:]
	}
}

// integer reads a run of digits whose length is within the bounds.
func (c *cursor) integer(shortest, longest int) (int, bool) {
	width := numbers.CountDigits(c.rest)
	if width < shortest || width > longest {
		return 0, false
	}
	value := 0
	for i := range width {
		value = value*10 + int(c.rest[i]-'0')
	}
	c.rest = c.rest[width:]
	return value, true
}

// word reads a run of letters, which may be empty.
func (c *cursor) word() string {
	end := strings.IndexFunc(c.rest, func(r rune) bool { return !unicode.IsLetter(r) })
	if end < 0 {
		end = len(c.rest)
	}
	word := c.rest[:end]
	c.rest = c.rest[end:]
	return word
}

// wordIn reads one of the table's words in any letter case, and the dot of an abbreviation.
func (c *cursor) wordIn(table map[string]int) (int, bool) {
	try := *c
	value, ok := table[strings.ToLower(try.word())]
	if ok {
		try.oneOf(".")
		*c = try
	}
	return value, ok
}
