package wording

import "strings"

// hidden stands for what an error leaves out.
const hidden = "***"

// Address returns text that is meant as a URL without its login and its query, which may
// be secrets. The text may be malformed, so all that could be part of either is left out.
func Address(text string) string {
	start := 0
	if scheme, _, found := strings.Cut(text, "://"); found && !strings.ContainsAny(scheme, "@?") {
		start = len(scheme) + len("://")
	}
	front, rest := text[:start], text[start:]
	at := strings.LastIndexByte(rest, '@')
	query := strings.IndexAny(rest, "?#")
	if query >= 0 && query < at {
		return front + hidden
	}
	if query >= 0 {
		rest = rest[:query+1] + hidden
	}
	if at >= 0 {
		rest = hidden + rest[at:]
	}
	return front + rest
}

// Command returns a command as a shell would read it, without the secrets of any URL in it.
func Command(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if strings.Contains(word, "://") {
			word = Address(word)
		}
		if word == "" || strings.ContainsAny(word, " \t\n\"'\\`$&|;<>()[]{}*?!#~") {
			word = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
		quoted[i] = word
	}
	return Printable(strings.Join(quoted, " "))
}
