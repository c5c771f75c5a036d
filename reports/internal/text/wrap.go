package text

import (
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

func spaces(n int) string { return strings.Repeat(" ", max(n, 0)) }

// columns is how many columns of a terminal s takes.
func columns(s string) int {
	n := 0
	for _, r := range s {
		n += runeColumns(r)
	}
	return n
}

func runeColumns(r rune) int {
	if unicode.In(r, unicode.Mn, unicode.Me) {
		return 0
	}
	switch width.LookupRune(r).Kind() {
	case width.EastAsianWide, width.EastAsianFullwidth:
		return 2
	}
	return 1
}

// wrap breaks s at spaces into at least one line. It breaks a word only when
// that is longer than a whole line.
func wrap(s string, limit int) []string {
	var lines []string
	var line strings.Builder
	used := 0
	endLine := func() {
		lines = append(lines, line.String())
		line.Reset()
		used = 0
	}
	for _, word := range words(s) {
		if used > 0 && used+1+columns(word) > limit {
			endLine()
		} else if used > 0 {
			word = " " + word
		}
		for _, r := range word {
			if used > 0 && used+runeColumns(r) > limit {
				endLine()
			}
			line.WriteRune(r)
			used += runeColumns(r)
		}
	}
	endLine()
	return lines
}

// words splits s at spaces, but keeps a size with its unit, such as MiB or B/scrape.
func words(s string) []string {
	var all []string
	for word := range strings.FieldsSeq(s) {
		if len(all) > 0 && (strings.Index(word, "iB") == 1 || strings.HasPrefix(word, "B/")) {
			all[len(all)-1] += " " + word
		} else {
			all = append(all, word)
		}
	}
	return all
}
