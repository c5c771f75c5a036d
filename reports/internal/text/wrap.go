package text

import (
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

const (
	gutter = 2 // before each column of a table
	// leastColumn is as far as a column is squeezed: narrower, it reads worse
	// than a paragraph.
	leastColumn = 20
)

func spaces(n int) string { return strings.Repeat(" ", max(n, 0)) }

// columns is how much of a terminal's line s takes.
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
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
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
	end := func() {
		lines, used = append(lines, line.String()), 0
		line.Reset()
	}
	for _, word := range words(s) {
		if used > 0 && used+1+columns(word) > limit {
			end()
		} else if used > 0 {
			word = " " + word
		}
		for _, r := range word {
			if used > 0 && used+runeColumns(r) > limit {
				end()
			}
			line.WriteRune(r)
			used += runeColumns(r)
		}
	}
	end()
	return lines
}

// words splits s at spaces, but keeps a size with its unit.
func words(s string) []string {
	var all []string
	for word := range strings.FieldsSeq(s) {
		if len(all) > 0 && strings.Index(word, "iB") == 1 {
			all[len(all)-1] += " " + word
		} else {
			all = append(all, word)
		}
	}
	return all
}

// fit narrows the widest columns until the rows fit, and says whether they do.
func fit(rows [][]string, limit int) ([]int, bool) {
	widths := make([]int, len(rows[0]))
	total := 0
	for c := range widths {
		for _, row := range rows {
			widths[c] = max(widths[c], min(columns(row[c]), limit))
		}
		total += gutter + widths[c]
	}
	for ; total > limit; total-- {
		widest := slices.Index(widths, slices.Max(widths))
		if widths[widest] <= leastColumn {
			return nil, false
		}
		widths[widest]--
	}
	return widths, true
}
