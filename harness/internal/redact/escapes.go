package redact

import (
	"regexp"
	"sort"
	"strings"
	"sync"
)

// terminalEscape matches a terminal's escape sequence, raw or as a program quotes it.
var terminalEscape = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:\x1b|\\x1[bB]|\\u001[bB]|\\033|\\e)(?:\[[0-9;:?]*[A-Za-z]|\(B)`)
})

// shown is a text as a terminal shows it, in which no colour comes between a name and its value.
type shown struct {
	text string
	cuts []cut
}

// cut says that from an offset of the shown text on, the original is longer by so many bytes.
type cut struct{ at, removed int }

func withoutEscapes(text string) shown {
	if !strings.ContainsAny(text, "\x1b\\") {
		return shown{text: text}
	}
	var plain strings.Builder
	var cuts []cut
	done := 0
	for _, match := range terminalEscape().FindAllStringIndex(text, -1) {
		plain.WriteString(text[done:match[0]])
		done = match[1]
		// Any sequence but a change of colour or character set, or an erasure, moves the cursor.
		sequence := text[match[0]:done]
		if !strings.ContainsAny(sequence[len(sequence)-1:], "mK") && !strings.HasSuffix(sequence, "(B") {
			plain.WriteByte(' ')
		}
		cuts = append(cuts, cut{at: plain.Len(), removed: done - plain.Len()})
	}
	plain.WriteString(text[done:])
	return shown{text: plain.String(), cuts: cuts}
}

// original returns where a span of the shown text, which is not empty, lies in the original.
func (s shown) original(of span) span {
	return span{from: s.offset(of.from), to: s.offset(of.to-1) + 1}
}

func (s shown) offset(at int) int {
	before := sort.Search(len(s.cuts), func(i int) bool { return s.cuts[i].at > at })
	if before == 0 {
		return at
	}
	return at + s.cuts[before-1].removed
}
