package document

import (
	"fmt"
	"hash/fnv"
	"strings"
)

// mask hides from the parser two characters that it misreads inside text. Within
// braces it splits [/a:/b:ro] or [http://host:80] at a colon, and everywhere it
// drops a tab between words.
type mask struct{ colon, tab string }

// newMask derives the stand-ins from the text, so that not even an escape in it
// can spell one by chance.
func newMask(text string) mask {
	hash := fnv.New64a()
	hash.Write([]byte(text))
	stem := fmt.Sprintf("\ue000%x", hash.Sum64())
	return mask{colon: stem + "C", tab: stem + "T"}
}

// hide needs text that ends in a line end.
func (m mask) hide(text string) string {
	var hidden strings.Builder
	word := ""  // the last run of non-blanks on this line
	start := -1 // where that run began, while it is still going
	for i := range len(text) {
		c := text[i]
		switch {
		case c == ':' && !strings.ContainsAny(text[i+1:i+2], " \t\n,[]{}") && !endsInAny(word, `"'`):
			hidden.WriteString(m.colon)
		case c == '\t' && insideText(word, text[i:min(len(text), i+longestGap)]):
			hidden.WriteString(m.tab)
		default:
			hidden.WriteByte(c)
		}
		switch c {
		case '\n':
			word, start = "", -1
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

// longestGap bounds the look past each tab, which keeps a line of tabs linear.
const longestGap = 256

// insideText reports whether the blanks that start rest lie between two words of
// a scalar, and not next to punctuation, an anchor, a tag or a comment.
func insideText(word, rest string) bool {
	if word == "" || word == "-" || word == "?" || word == "---" || endsInAny(word, ":,[{") || word[0] == '&' || word[0] == '!' {
		return false
	}
	rest = strings.TrimLeft(rest, " \t")
	return rest != "" && !strings.ContainsAny(rest[:1], "\n#:,]}")
}

func endsInAny(word, characters string) bool {
	return word != "" && strings.ContainsAny(word[len(word)-1:], characters)
}

func (m mask) show(text string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, m.colon, ":"), m.tab, "\t")
}
