package document

import (
	"fmt"
	"hash/fnv"
	"strings"
)

// This file works around three places where goccy/go-yaml misreads valid YAML.
// Within braces it splits [/a:/b:ro] or [http://host:80] at a colon, everywhere
// it drops a tab between words, and it refuses tabs on blank and comment lines.
//
// go.yaml.in/yaml needs no mask, but refuses files that format 1 reads. Its v3
// refuses [--listen, :9400] and {scrape: http://host/metrics?a=b}. Both v3 and
// v4 refuse %YAML 1.2 and JSON's surrogate pairs, and v4 refuses [-, -c].

// mask holds the stand-ins that replace colons and tabs inside text while it is parsed.
type mask struct{ colon, tab string }

// newMask derives the stand-ins from a hash of the text, so that not even an
// escape in it can spell one by chance.
func newMask(text string) mask {
	hash := fnv.New64a()
	hash.Write([]byte(text))
	stem := fmt.Sprintf("\ue000%x", hash.Sum64())
	return mask{colon: stem + "C", tab: stem + "T"}
}

// hide puts the stand-ins into text, which must end in a line end.
func (m mask) hide(text string) string {
	var hidden strings.Builder
	word := ""  // the last run of non-blanks on this line
	start := -1 // where that run began, while it is still going
	for i := range len(text) {
		c := text[i]
		switch {
		case c == ':' && colonIsText(word, text[i+1:i+2]):
			hidden.WriteString(m.colon)
		case c == '\t' && tabIsText(word, text[i:min(len(text), i+longestGap)]):
			hidden.WriteString(m.tab)
		default:
			hidden.WriteByte(c)
		}
		switch c {
		case '\n':
			word = ""
			start = -1
		case ' ', '\t':
			start = -1
		default:
			if start < 0 {
				start = i
			}
			word = text[start : i+1]
		}
	}
	return hidden.String()
}

// colonIsText reports whether a colon is part of a scalar, and not the end of a
// key. JSON may have no space after the colon, but has a quote before it.
func colonIsText(word, next string) bool {
	return !strings.ContainsAny(next, " \t\n,[]{}") && !endsInAny(word, `"'`)
}

// longestGap bounds the look past each tab, which keeps a line of tabs linear.
const longestGap = 256

// tabIsText reports whether the blanks that start rest lie between two words of
// a scalar, and not next to punctuation, an anchor, a tag or a comment.
func tabIsText(word, rest string) bool {
	afterPunctuation := word == "-" || word == "?" || word == "---" || endsInAny(word, ":,[{")
	afterAnchorOrTag := strings.HasPrefix(word, "&") || strings.HasPrefix(word, "!")
	if word == "" || afterPunctuation || afterAnchorOrTag {
		return false
	}
	rest = strings.TrimLeft(rest, " \t")
	return rest != "" && !strings.ContainsAny(rest[:1], "\n#:,]}")
}

func endsInAny(word, characters string) bool {
	return word != "" && strings.ContainsAny(word[len(word)-1:], characters)
}

// show undoes hide.
func (m mask) show(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, m.colon, ":"), m.tab, "\t")
}

// unindentBlankLines removes tabs from the start of blank and comment lines. It
// is used only for a second try, because it would alter a block of text.
func unindentBlankLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if rest, tabbed := unindent(line); tabbed && (rest == "" || rest[0] == '#') {
			lines[i] = rest
		}
	}
	return strings.Join(lines, "\n")
}
