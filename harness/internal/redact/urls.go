package redact

import (
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// longestURL bounds the search for a URL's end in output with no spaces.
const longestURL = 16 << 10

// findInURLs finds the logins of URLs, and the values of their parameters that have the names of secrets.
func findInURLs(text string) []span { return append(findLogins(text), findParameters(text)...) }

func findLogins(text string) (spans []span) {
	for from := 0; ; {
		at := strings.Index(text[from:], "://")
		if at < 0 {
			return spans
		}
		from += at + len("://")
		if length := loginLength(restOfURL(text[from:])); length > 0 {
			spans = append(spans, span{from: from, to: from + length})
		}
	}
}

// restOfURL cuts text where the URL that it starts in surely ends. A quote alone may be part of a password.
func restOfURL(text string) string {
	text, _, _ = strings.Cut(text[:min(len(text), longestURL)], "://")
	if end := strings.IndexAny(text, " \t\r\n"); end >= 0 {
		text = text[:end]
	}
	for _, end := range []string{`",`, `',`, `":`} {
		text, _, _ = strings.Cut(text, end)
	}
	return text
}

// loginLength takes a URL after its scheme, and returns the offset of the @ that ends its login, or zero.
// People leave @, /, ? and # in a password unescaped, so it takes the @ that the likeliest host follows.
func loginLength(url string) int {
	authority := url[:strings.IndexAny(url+"/", "/?#")]
	end := strings.LastIndexByte(authority, '@')
	best := hostLikeness(url[end+1:])
	hasPassword := strings.Contains(authority[:max(0, end)], ":")
	if !hasPassword && (end >= 0 || !strings.Contains(authority, ":")) {
		return max(0, end)
	}
	for at := len(authority); at < len(url); at++ {
		// After a host, an @ in a parameter's value is part of that value.
		if best > notHost && url[at] == '=' && strings.Contains(url[:at], "?") {
			break
		}
		if url[at] != '@' {
			continue
		}
		likeness := hostLikeness(url[at+1:])
		if likeness > best || likeness == best && likeness > notHost && end >= 0 {
			best = likeness
			end = at
		}
	}
	return max(0, end)
}

// The degrees to which text looks like a host.
const (
	notHost     = iota
	bareName    // db
	likelyHost  // db:5432 or db.example
	certainHost // db.example:5432, an address or localhost
)

// hostLikeness judges the start of text, up to its path.
func hostLikeness(text string) int {
	// A list of hosts has commas, and MySQL's has parentheses.
	name := text[:strings.IndexAny(text+"/", "/?#,;(")]
	if name == text {
		name = strings.TrimRight(name, `"'\.:)>}`) // these belong to the sentence
	}
	likeness := bareName
	if host, port, err := net.SplitHostPort(name); err == nil {
		if _, err := strconv.ParseUint(port, 10, 16); err != nil {
			return notHost
		}
		name = host
		likeness++
	}
	if _, err := netip.ParseAddr(strings.Trim(name, "[]")); err == nil || name == "localhost" {
		return certainHost
	}
	isOdd := func(r rune) bool { return r < 0x80 && !isWordByte(byte(r)) && !strings.ContainsRune("._-", r) }
	switch {
	case name == "" || strings.ContainsFunc(name, isOdd):
		return notHost
	case strings.Contains(name, "."):
		likeness++
	}
	return likeness
}

// parameter is one of a URL's query or fragment. One with no = has an empty name.
type parameter struct {
	name  string
	value span
}

// findParameters needs no scheme, since a server logs only the path and query of a request.
func findParameters(text string) (spans []span) {
	for _, p := range parametersIn(text) {
		if sharing.isSecretName(p.name) && !secretsLike().noValue.MatchString(p.value.in(text)) {
			spans = append(spans, p.value)
		}
	}
	return spans
}

func parametersIn(text string) (parameters []parameter) {
	for from := 0; ; {
		at := strings.IndexAny(text[from:], "?#;")
		if at < 0 {
			return parameters
		}
		before := text[from : from+at]
		from += at + 1
		if !strings.Contains(before[strings.LastIndexAny(before, " \t\r\n")+1:], "/") {
			continue
		}
		for more := true; more; {
			var p parameter
			p, from, more = parameterAt(text, from)
			parameters = append(parameters, p)
		}
	}
}

// parameterAt reads the parameter that starts at an offset, and says where the search goes on.
func parameterAt(text string, from int) (p parameter, next int, more bool) {
	separators := "&#"
	if text[from-1] == ';' {
		separators += ";?"
	}
	to := len(text)
	if length := strings.IndexAny(text[from:], separators+" \t\r\n\"'<>\\\x1b"); length >= 0 {
		to = from + length
	}
	p.value = span{from: from, to: to}
	if name, _, found := strings.Cut(text[from:to], "="); found {
		p.name = name
		p.value.from += len(name) + 1
	}
	// This is how Go writes & in JSON.
	const quotedAmpersand = `\u0026`
	switch {
	case strings.HasPrefix(text[to:], quotedAmpersand):
		return p, to + len(quotedAmpersand), true
	case to < len(text) && strings.IndexByte(separators, text[to]) >= 0:
		return p, to + 1, true
	}
	return p, to, false
}
