package redact

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/gpusoak/gpusoak/harness/internal/redact/gitleaks"
)

// longestKey is the bytes of a private key of 8192 bits, with a log's prefix on each of its lines.
const longestKey = 16 << 10

// form is a way to write a credential that needs no name beside it. Its first group is the secret.
type form struct {
	hint    string // a text without it, in lower case, is not searched
	pattern *regexp.Regexp
}

var forms = sync.OnceValue(func() []form {
	const (
		userFlag = `(?:^|\s)(?:-u|--user)[= ]["']?[^\s:]+:([^\s"']*[^\s"'\d][^\s"']*)` // but not UID:GID
		bearer   = `\bBearer ([\w.~+/=-]{8,})`
		// A data source's name has no scheme: user:password@tcp(db), user:password@/name or user:password@db:5432.
		dataSource = `\w:([^\s/]\S*)@(?:(?:tcp[46]?|unix|cloudsql)?\(|/\w|[\w.-]+:\d{2,5}(?:[\s/?"',]|$))`
		oracle     = `(?i)jdbc:oracle:\w+:\w+/(\S+)@`
	)
	return []form{
		{"-u", regexp.MustCompile(userFlag)},
		{"bearer ", regexp.MustCompile(bearer)},
		{"@", regexp.MustCompile(`(?:^|[\s"'=(\[,])[\w.-]*` + dataSource)},
		{"jdbc:oracle:", regexp.MustCompile(oracle)},
	}
})

// findForms finds the credentials that their form gives away.
func findForms(text string) []span {
	lowered := lowerASCII(text)
	spans := slices.Concat(findInURLs(text), findPrivateKeys(text))
	for _, f := range forms() {
		if !strings.Contains(lowered, f.hint) {
			continue
		}
		for _, match := range f.pattern.FindAllStringSubmatchIndex(text, -1) {
			if secret := firstGroup(match); !strings.Contains(secret.in(text), "://") {
				spans = append(spans, secret)
			}
		}
	}
	for _, token := range gitleaks.Find(text, lowered) {
		spans = append(spans, span{from: token[0], to: token[1]})
	}
	return spans
}

type privateKeyPatterns struct {
	// marker matches a key's first or last line, with BEGIN or END as its group.
	marker *regexp.Regexp
	// line matches a full line of its Base64.
	line *regexp.Regexp
}

var privateKeysLike = sync.OnceValue(func() privateKeyPatterns {
	return privateKeyPatterns{
		marker: regexp.MustCompile(`---- ?(BEGIN|END)[ A-Z0-9]* PRIVATE KEY(?: BLOCK)? ?-{4,5}`),
		line:   regexp.MustCompile(`[A-Za-z0-9+/]{40,}={0,2}`),
	}
})

// findPrivateKeys finds PEM blocks, also those of which a cut log or command line has only one end.
func findPrivateKeys(text string) (spans []span) {
	if !strings.Contains(text, "PRIVATE KEY") {
		return nil
	}
	markers := privateKeysLike().marker.FindAllStringSubmatchIndex(text, -1)
	begins := func(i int) bool { return firstGroup(markers[i]).in(text) == "BEGIN" }
	searched := 0 // the text before it has been searched for lines
	for i := 0; i < len(markers); i++ {
		from, to := markers[i][0], markers[i][1]
		switch {
		case !begins(i):
			spans = append(spans, findKeyLines(text, max(searched, from-longestKey), from)...)
			searched = max(searched, from)
		case i+1 < len(markers) && !begins(i+1) && markers[i+1][0]-to < longestKey:
			i++
			spans = append(spans, span{from: len(strings.TrimSuffix(text[:from], "-")), to: markers[i][1]})
		default:
			end := min(len(text), to+longestKey)
			spans = append(spans, findKeyLines(text, max(searched, to), end)...)
			searched = end
		}
	}
	return spans
}

func findKeyLines(text string, from, to int) (spans []span) {
	for _, match := range privateKeysLike().line.FindAllStringIndex(text[min(from, to):to], -1) {
		spans = append(spans, span{from: from + match[0], to: from + match[1]})
	}
	return spans
}
