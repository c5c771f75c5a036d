// Package wording builds the parts of error messages that repeat a user's text
// or offer alternatives to it.
package wording

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// longestQuote keeps a message on about one line when the value is a whole script.
const longestQuote = 80

// Quote returns text in quotes, cut short and with terminal escapes made harmless.
// A URL loses its login and its query.
func Quote(text string) string {
	if strings.Contains(text, "://") {
		text = Address(text)
	}
	if utf8.RuneCountInString(text) > longestQuote {
		return strconv.Quote(string([]rune(text)[:longestQuote])) + "..."
	}
	return strconv.Quote(text)
}

// Printable returns text as it is, or in quotes if it is not safe to print.
func Printable(text string) string {
	if utf8.ValidString(text) && !strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return text
	}
	return strconv.Quote(text)
}

// Or lists words as "a, b or c".
func Or(words []string) string { return join(words, " or ") }

// And lists words as "a, b and c".
func And(words []string) string { return join(words, " and ") }

func join(words []string, conjunction string) string {
	last := len(words) - 1
	if last < 1 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:last], ", ") + conjunction + words[last]
}

// Hint returns " (did you mean X?)" for the nearest candidate, or nothing.
func Hint(text string, candidates []string) string {
	if nearest := Nearest(text, candidates); nearest != "" {
		return " (did you mean " + nearest + "?)"
	}
	return ""
}

// Nearest returns the candidate that text is most likely a typo of, or "".
func Nearest(text string, candidates []string) string {
	if len(text) > longestQuote {
		return ""
	}
	text = strings.ToLower(text)
	best := ""
	least := max(1, len(text)/3) + 1 // one edit is allowed for every three characters
	for _, candidate := range candidates {
		if d := distance(text, strings.ToLower(candidate)); d < least {
			best = candidate
			least = d
		}
	}
	if best != "" || len(text) < 3 {
		return best
	}
	for _, candidate := range candidates {
		extendsCandidate := len(candidate) >= 3 && strings.HasPrefix(text, candidate)
		if strings.Contains(candidate, text) || extendsCandidate {
			return candidate
		}
	}
	return ""
}

// distance is the edit distance in which swapping two neighbours is one edit.
func distance(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			if i == 0 || j == 0 {
				d[i][j] = i + j
				continue
			}
			change := d[i-1][j-1]
			if a[i-1] != b[j-1] {
				change++
			}
			d[i][j] = min(change, d[i-1][j]+1, d[i][j-1]+1)
			if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
				d[i][j] = min(d[i][j], d[i-2][j-2]+1)
			}
		}
	}
	return d[len(a)][len(b)]
}
