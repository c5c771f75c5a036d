package redact

import (
	"cmp"
	"slices"
	"strings"
)

// span is the bytes [from, to) of a text, which are to be replaced.
type span struct {
	from, to int
	alias    *alias // nil for a secret
}

func (s span) in(text string) string { return text[s.from:s.to] }

// firstGroup returns the first group that took part in a match, given as regexp's list of indexes.
func firstGroup(match []int) span {
	group := 2
	for match[group] < 0 {
		group += 2
	}
	return span{from: match[group], to: match[group+1]}
}

// replaceSpans replaces each span of text. A span inside another one is dropped.
func replaceSpans(text string, spans []span, replacement func(span) string) string {
	if len(spans) == 0 {
		return text
	}
	slices.SortStableFunc(spans, func(a, b span) int {
		return cmp.Or(cmp.Compare(a.from, b.from), cmp.Compare(b.to, a.to))
	})
	var out strings.Builder
	done := 0
	for _, s := range spans {
		if s.to <= done {
			continue
		}
		out.WriteString(text[done:max(done, s.from)])
		out.WriteString(replacement(s))
		done = s.to
	}
	out.WriteString(text[done:])
	return out.String()
}

func isWordByte(b byte) bool {
	return b >= 'a' && b <= 'z' || b >= 'A' && b <= 'Z' || b >= '0' && b <= '9'
}

// startsWord reports whether no letter or digit comes right before an offset.
func startsWord(text string, at int) bool { return at == 0 || !isWordByte(text[at-1]) }

// endsWord reports whether no letter or digit is at an offset.
func endsWord(text string, at int) bool { return at == len(text) || !isWordByte(text[at]) }

// firstWord returns the letters and digits that text starts with.
func firstWord(text string) string {
	end := 0
	for !endsWord(text, end) {
		end++
	}
	return text[:end]
}

// lowerASCII lowers only A to Z, so offsets into the result hold for the original too.
func lowerASCII(text string) string {
	lowered := []byte(text)
	for i, b := range lowered {
		if b >= 'A' && b <= 'Z' {
			lowered[i] = b + 'a' - 'A'
		}
	}
	return string(lowered)
}
