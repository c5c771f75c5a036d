package redact

import (
	"regexp"
	"strings"
	"sync"
)

// markupPatterns match a name and a value that more than a sign keeps apart. The first
// group of each is the name, and the next that takes part is the value.
type markupPatterns struct {
	// element matches <password>X</password>.
	element *regexp.Regexp
	// pair matches a name that is itself a value: name="password" value="X", in XML, JSON or YAML.
	pair *regexp.Regexp
}

var markupLike = sync.OnceValue(func() markupPatterns {
	const (
		content = `\s*(?:<!\[CDATA\[(.*?)\]\]>|([^<\s](?:[^<]*[^<\s])?))\s*</`
		sign    = `\\?["']?\s*[=:>]\s*`
		name    = `(?i)\b(?:name|key)` + sign + `\\?["']?([\w.-]+)(?:\\?["']|</\w+>)?[\s,]*(?:<|\\?["'])?`
		value   = `value(?:>` + content + `|` + sign + `(?:\\?"([^"\n]*[^"\n\\])|'([^'\n]+)|([^\s"'\\,}]+)))`
	)
	return markupPatterns{
		element: regexp.MustCompile(`<(?:\w+:)?([\w.-]+)(?:\s[^<>]*)?>` + content),
		pair:    regexp.MustCompile(name + value),
	}
})

func findInMarkup(text string, isSecret func(name string) bool) (spans []span) {
	search := func(pattern *regexp.Regexp) {
		for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
			name := firstGroup(match).in(text)
			value := firstGroup(match[2:])
			// An element called key holds the name of the next one.
			if isSecret(name) && name != "key" && !secretsLike().noValue.MatchString(value.in(text)) {
				spans = append(spans, value)
			}
		}
	}
	if strings.Contains(text, "</") {
		search(markupLike().element)
	}
	if strings.Contains(text, "alue") {
		search(markupLike().pair)
	}
	return spans
}
