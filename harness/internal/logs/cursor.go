package logs

import (
	"strings"
	"unicode"
)

// A cursor reads a date piece by piece. time.Parse cannot do the job: it needs
// the layout in advance, and cannot find a date at the start of a longer line.
// A method that fails leaves the cursor where it was.
type cursor struct {
	rest      string
	wholeCell bool
}

func (c *cursor) oneOf(set string) bool {
	if c.rest == "" || strings.IndexByte(set, c.rest[0]) < 0 {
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
func (c *cursor) integer(least, most int) (int, bool) {
	width, value := countDigits(c.rest), 0
	if width < least || width > most {
		return 0, false
	}
	for i := range width {
		value = value*10 + int(c.rest[i]-'0')
	}
	c.rest = c.rest[width:]
	return value, true
}

func (c *cursor) word() string {
	end := strings.IndexFunc(c.rest, func(r rune) bool { return !unicode.IsLetter(r) })
	if end < 0 {
		end = len(c.rest)
	}
	word := c.rest[:end]
	c.rest = c.rest[end:]
	return word
}

// wordIn reads one of the table's words, in any letter case.
func (c *cursor) wordIn(table map[string]int) (int, bool) {
	try := *c
	value, ok := table[strings.ToLower(try.word())]
	if ok {
		try.oneOf(".")
		*c = try
	}
	return value, ok
}

// numbered maps each space-separated word to the position, from 1, of its group.
func numbered(groups ...string) map[string]int {
	table := map[string]int{}
	for i, group := range groups {
		for _, word := range strings.Fields(group) {
			table[word] = i + 1
		}
	}
	return table
}
