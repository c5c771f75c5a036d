package bundle

import (
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/gpusoak/gpusoak/harness/internal/redact"
)

const (
	// shortestSecret is the least that is looked for in other text; anything
	// shorter would match by chance, and is masked only where it is given.
	shortestSecret = 4
	// distinctSecret is long enough to be looked for inside words too.
	distinctSecret = 8
	// longestValue bounds the search for a value's end in output with no spaces.
	longestValue = 16 << 10
)

type secretPatterns struct{ key, argument, alsoSecret, notSecret, notValue, scheme, login *regexp.Regexp }

var secretsLike = sync.OnceValue(func() secretPatterns {
	return secretPatterns{
		key:        regexp.MustCompile(`([\w.-]+)(?:\\?["'])?(?:=|[ \t]*:[ \t]*| = )|(?:^|[\s"'])(--?[A-Za-z][\w.-]*)[ \t]+`),
		argument:   regexp.MustCompile(`(?s)^([\w.-]+)=(.+)`),
		alsoSecret: regexp.MustCompile(`(?i)authorization|(^|[_.-])(sig|signature|jwt|bearer|accesskey|sessionid)$`),
		// A count of a language model's tokens, a switch, or where a secret is kept.
		notSecret: regexp.MustCompile(`(?i)tokenizer|tokens|^-*no-|pin[_-]memory|[_.-](file|path|dir|stdin)$`),
		notValue:  regexp.MustCompile(`(?i)^(true|false|none|null|--.*|)$`),
		scheme:    regexp.MustCompile(`(?i)^(bearer|basic|token|digest|negotiate|apikey)[ \t]+`),
		login:     regexp.MustCompile(`://([^/\s]+)@|(?:^|\s)(?:-u|--user)[= ]["']?[^\s:]+:([^\s"']*[^\s"'\d][^\s"']*)|\bBearer ([\w.~+/=-]{8,})`),
	}
})

func secretName(name string) bool {
	like := secretsLike()
	return (redact.SecretName(name) || like.alsoSecret.MatchString(name)) && !like.notSecret.MatchString(name)
}

// credentials finds the values that a text itself marks as secret.
func credentials(text string) (spans []span) {
	like := secretsLike()
	for _, at := range like.login.FindAllStringSubmatchIndex(text, -1) {
		spans = append(spans, span{from: max(at[2], at[4], at[6]), to: max(at[3], at[5], at[7])})
	}
	secret := map[string]bool{} // a log repeats a few keys very often
	for from := 0; ; {
		at := like.key.FindStringSubmatchIndex(text[from:])
		if at == nil {
			return spans
		}
		start, end, value := from+max(at[2], at[4]), from+max(at[3], at[5]), from+at[1]
		from = value
		key := text[start:end]
		if _, known := secret[key]; !known {
			secret[key] = secretName(key)
		}
		// A colon after a path or a host's name leads to a line or a port.
		if before := text[max(0, start-1):start]; secret[key] && (text[value-1] == '=' || before != "/" && before != "@") {
			if s := valueAt(text, value, key, before == "?" || before == "&"); !like.notValue.MatchString(text[s.from:s.to]) {
				spans = append(spans, s)
			}
		}
	}
}

func valueAt(text string, from int, key string, inQuery bool) span {
	ends := " \t\r\n\"'\x1b"
	switch rest := text[from:]; {
	case strings.HasPrefix(rest, `\"`):
		from, ends = from+2, "\\\r\n"
	case strings.HasPrefix(rest, `"`), strings.HasPrefix(rest, "'"):
		from, ends = from+1, rest[:1]+"\r\n"
	case inQuery:
		ends += "&#"
	case strings.HasSuffix(lower(key), "cookie") && text[from-1] != '=':
		ends = "\r\n\"'"
	}
	from += len(secretsLike().scheme.FindString(text[from:min(len(text), from+32)]))
	to := from
	for to < min(len(text), from+longestValue) && strings.IndexByte(ends, text[to]) < 0 {
		if text[to] == '\\' && strings.HasPrefix(ends, `"`) && strings.HasPrefix(text[to+1:], `"`) {
			to++
		}
		to++
	}
	return span{from: from, to: to}
}

// secretArgument gives where the secret in an argument starts, or -1. Unlike a
// joined command line, a list shows where a value with spaces ends.
func secretArgument(args []string, i int) int {
	like := secretsLike()
	if len(args) == 1 || like.notValue.MatchString(args[i]) && !strings.Contains(args[i], "=") {
		return -1
	}
	flag := ""
	if i > 0 && strings.HasPrefix(args[i-1], "-") && !strings.ContainsAny(args[i-1], "= ") {
		flag = args[i-1]
	}
	if secretName(flag) && !strings.HasPrefix(args[i], "--") {
		return 0
	}
	script := len(flag) <= len("-euc") && strings.HasSuffix(flag, "c")
	if match := like.argument.FindStringSubmatch(args[i]); match != nil && !script && secretName(match[1]) && !like.notValue.MatchString(match[2]) {
		return len(match[1]) + 1
	}
	return -1
}

func (d *disguise) learnArguments(args []string) {
	for i, arg := range args {
		if at := secretArgument(args, i); at >= 0 {
			d.addCredential(arg[at:], true)
		}
	}
	if len(args) > 1 {
		d.learnText(strings.Join(args, " "), true)
	}
}

func (d *disguise) maskArguments(args []string) []string {
	masked := slices.Clone(args)
	for i, arg := range args {
		if at := secretArgument(args, i); at >= 0 && arg[at:] != redact.Hidden {
			masked[i], d.masked = arg[:at]+redact.Hidden, true
		}
	}
	return masked
}

// addCredential takes a value, in the forms that a program may print it in.
// Unless it is sure, it takes only what looks generated: a log that says
// "token: expired" must not lose that word everywhere.
func (d *disguise) addCredential(value string, sure bool) {
	if !sure && (len(value) < distinctSecret || !strings.ContainsFunc(value, unicode.IsDigit) || !strings.ContainsFunc(value, unicode.IsLetter)) {
		return
	}
	value = value[len(secretsLike().scheme.FindString(value)):]
	_, password, _ := strings.Cut(value, ":")
	decoded, _ := url.QueryUnescape(value)
	quoted := strconv.Quote(value)
	forms := []string{value, strings.TrimRight(value, ",;)"), password, decoded, url.QueryEscape(value), quoted[1 : len(quoted)-1]}
	for _, form := range slices.Concat(forms, strings.Split(value, "\n")) {
		if len(form) >= shortestSecret && !slices.Contains(d.secrets[form[:shortestSecret]], form) {
			form = strings.Clone(form) // or it would keep a whole log in memory
			d.secrets[form[:shortestSecret]] = append(d.secrets[form[:shortestSecret]], form)
		}
	}
}

func (d *disguise) findSecrets(text string) (spans []span) {
	for i := 0; len(d.secrets) > 0 && i+shortestSecret <= len(text); i++ {
		for _, secret := range d.secrets[text[i:i+shortestSecret]] {
			end := i + len(secret)
			if strings.HasPrefix(text[i:], secret) && (len(secret) >= distinctSecret || (i == 0 || !isWordByte(text[i-1])) && firstWord(text[end:]) == "") {
				spans = append(spans, span{from: i, to: end})
			}
		}
	}
	return spans
}
