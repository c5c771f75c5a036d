package markdown

import (
	"strings"
	"unicode"

	"github.com/gpusoak/gpusoak/reports/internal/sanitize"
)

// mostCharacters is the most of one string that is shown, so that no single name uses up the room.
const mostCharacters = 800

// markupCharacters have a meaning wherever they stand.
const markupCharacters = "\\`*_[]<>|~&$#"

// fenced puts code between more backticks than it holds in a row.
func fenced(language, code string) string {
	fence := "```"
	for strings.Contains(code, fence) {
		fence += fence
	}
	return fence + language + "\n" + code + "\n" + fence
}

// escape makes s literal text anywhere in a document: no markup, link or block
// of its own, and no mention of a person or an issue.
func escape(s string) string {
	s = sanitize.Clip(strings.TrimSpace(s), mostCharacters)
	var b strings.Builder
	for i, r := range s {
		before := s[:i]
		after := s[i+len(string(r)):]
		if strings.ContainsRune(markupCharacters, r) || startsBlock(before, r, after) || startsLink(before, r, after) {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
		// GitHub finds mentions after it has removed backslashes, but not across a comment.
		if startsMention(r, after) {
			b.WriteString("<!---->")
		}
	}
	return b.String()
}

// startsBlock reports whether r would begin a list, a rule or an underline.
func startsBlock(before string, r rune, after string) bool {
	if before == "" {
		return strings.ContainsRune("-+=", r)
	}
	afterNumber := strings.Trim(before, "0123456789") == ""
	endsWord := after == "" || after[0] == ' '
	return (r == '.' || r == ')') && afterNumber && endsWord
}

// startsLink reports whether r is the character that would make GitHub take text for an address.
func startsLink(before string, r rune, after string) bool {
	switch r {
	case ':':
		return strings.HasPrefix(after, "//")
	case '.':
		return strings.HasSuffix(strings.ToLower(before), "www")
	}
	return false
}

// startsMention reports whether r would name a person or an issue.
func startsMention(r rune, after string) bool {
	return r == '@' || r == '#' && strings.IndexFunc(after, unicode.IsDigit) == 0
}
