package redact

import (
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
)

const (
	// distinctSecret is the length from which a secret is searched for inside words too.
	distinctSecret = 8
	// longestValue bounds the search for a value's end in output with no spaces.
	longestValue = 16 << 10
	// longestScheme bounds the search for a word such as Bearer and the blanks after it.
	longestScheme = 32
)

// keyPatterns find a name that is followed by its value.
type keyPatterns struct {
	// inText matches key=, key:, "key":, key => or --flag, up to where the value starts.
	inText *regexp.Regexp
	// inArgument splits one argument of the form name=value.
	inArgument *regexp.Regexp
	// opening matches the start of a value in a program's notation. Its group is what comes before the quote.
	opening *regexp.Regexp
}

var keysLike = sync.OnceValue(func() keyPatterns {
	const (
		sign = `(?:[ \t]*(?:=>|:=)[ \t]*|[ \t]+(?:->|=)[ \t]+|=|[ \t]*::?[ \t]*)`
		key  = `([\w.-]+)(?:\] => |(?:\\?["']\]?)?` + sign + `)`
		// In a printed list of arguments, a comma comes between a flag and its value.
		flag = `(?:^|[\s"'])(--?[A-Za-z][\w.-]*)(?:[ \t]+|\\?["'],[ \t]*)`
		// These are as in b'X', Some("X"), []byte("X"), ["X"] and [Bearer X].
		opening = `^(?:((?:[bBrRuUf]{1,2}|[\w.\[\]]*\(|\[){1,3})(?:\\?["']|` + "`" + `)|(\[)[A-Z][a-z]+ )`
	)
	return keyPatterns{
		inText:     regexp.MustCompile(key + "|" + flag),
		inArgument: regexp.MustCompile(`(?s)^([\w.-]+)=(.+)`),
		opening:    regexp.MustCompile(opening),
	}
})

// findCredentials finds the values that a text itself marks as secret, by their form or by their key.
func findCredentials(original string) []span {
	verdicts := map[string]bool{} // a log repeats a few keys very often
	isSecret := func(name string) bool {
		if _, known := verdicts[name]; !known {
			verdicts[name] = sharing.isSecretName(name)
		}
		return verdicts[name]
	}
	plain := withoutEscapes(original)
	spans := slices.Concat(findForms(plain.text), findInMarkup(plain.text, isSecret), findByKey(plain.text, isSecret))
	for i, found := range spans {
		spans[i] = plain.original(found)
	}
	return spans
}

// findByKey finds the values that follow the name of a secret.
func findByKey(text string, isSecret func(name string) bool) (spans []span) {
	for valueStart := 0; ; {
		match := keysLike().inText.FindStringSubmatchIndex(text[valueStart:])
		if match == nil {
			return spans
		}
		group := firstGroup(match)
		key := group.in(text[valueStart:])
		keyStart := valueStart + group.from
		valueStart += match[1]

		before := text[max(0, keyStart-1):keyStart]
		// A colon after a path or a host's name leads to a line number or a port.
		isLocation := text[valueStart-1] != '=' && (before == "/" || before == "@")
		isScope := strings.HasSuffix(text[:valueStart], "::")
		if !isSecret(key) || isLocation || isScope {
			continue
		}
		inQuery := before == "?" || before == "&"
		value := valueAt(text, valueStart, key, inQuery)
		if !secretsLike().noValue.MatchString(value.in(text)) {
			spans = append(spans, value)
		}
	}
}

// valueAt returns the value of key that starts at from, without its quotes and its scheme.
func valueAt(text string, from int, key string, inQuery bool) span {
	terminators := " \t\r\n\"'\x1b"
	start := text[from:min(len(text), from+longestScheme)]
	if match := keysLike().opening.FindStringSubmatchIndex(start); match != nil {
		from += firstGroup(match).to
	}
	switch rest := text[from:]; {
	case strings.HasPrefix(rest, `\"`):
		from += 2
		terminators = "\\\r\n"
	case strings.HasPrefix(rest, `"`), strings.HasPrefix(rest, "'"), strings.HasPrefix(rest, "`"):
		from++
		terminators = rest[:1] + "\r\n"
	case inQuery:
		terminators += "&#"
	case strings.HasSuffix(lowerASCII(key), "cookie") && text[from-1] != '=':
		// A Cookie header holds several values, with spaces between them.
		terminators = "\r\n\"'"
	}
	from += len(secretsLike().scheme.FindString(text[from:min(len(text), from+longestScheme)]))

	inDoubleQuotes := terminators[0] == '"'
	limit := min(len(text), from+longestValue)
	to := from
	for to < limit && strings.IndexByte(terminators, text[to]) < 0 {
		if inDoubleQuotes && strings.HasPrefix(text[to:], `\"`) {
			to++
		}
		to++
	}
	return span{from: from, to: to}
}

// secretInArgument returns the offset from which args[i] is a secret. Unlike a
// joined command line, a list shows where a value with spaces ends.
func secretInArgument(args []string, i int) (offset int, found bool) {
	arg := args[i]
	noValue := secretsLike().noValue
	// A list of one is a joined command line.
	if len(args) == 1 {
		return 0, false
	}
	if noValue.MatchString(arg) && !strings.Contains(arg, "=") {
		return 0, false
	}
	flag := ""
	if i > 0 && strings.HasPrefix(args[i-1], "-") && !strings.ContainsAny(args[i-1], "= ") {
		flag = args[i-1]
	}
	if sharing.isSecretName(flag) && !strings.HasPrefix(arg, "--") {
		return 0, true
	}
	// A shell's script may start with NAME=VALUE and go on with other things.
	isScript := len(flag) <= len("-euc") && strings.HasSuffix(flag, "c")
	match := keysLike().inArgument.FindStringSubmatch(arg)
	if match == nil || isScript {
		return 0, false
	}
	name, value := match[1], match[2]
	return len(name) + 1, sharing.isSecretName(name) && !noValue.MatchString(value)
}

// looksGenerated tells a likely credential from a word of prose: a log that says
// "token: expired" must not lose that word everywhere.
func looksGenerated(value string) bool {
	return len(value) >= distinctSecret &&
		strings.ContainsFunc(value, unicode.IsDigit) &&
		strings.ContainsFunc(value, unicode.IsLetter)
}

// knownSecrets holds the secrets that were seen, indexed by their first shortestSecret bytes.
type knownSecrets map[string][]string

// add stores a value in each form that a program may print it in.
func (k knownSecrets) add(value string) {
	value = value[len(secretsLike().scheme.FindString(value)):]
	_, password, _ := strings.Cut(value, ":")
	decoded, _ := url.QueryUnescape(value)
	quoted := strconv.Quote(value)
	forms := []string{
		value,
		strings.TrimRight(value, ",;)"),
		password,
		decoded,
		url.QueryEscape(value),
		quoted[1 : len(quoted)-1],
	}
	for _, form := range slices.Concat(forms, strings.Split(value, "\n")) {
		if len(form) < shortestSecret || slices.Contains(k[form[:shortestSecret]], form) {
			continue
		}
		form = strings.Clone(form) // or it would keep a whole log in memory
		prefix := form[:shortestSecret]
		k[prefix] = append(k[prefix], form)
	}
}

// find finds the known secrets. A short one counts only as a whole word.
func (k knownSecrets) find(text string) (spans []span) {
	if len(k) == 0 {
		return nil
	}
	for from := 0; from+shortestSecret <= len(text); from++ {
		for _, secret := range k[text[from:from+shortestSecret]] {
			if !strings.HasPrefix(text[from:], secret) {
				continue
			}
			to := from + len(secret)
			if len(secret) >= distinctSecret || startsWord(text, from) && endsWord(text, to) {
				spans = append(spans, span{from: from, to: to})
			}
		}
	}
	return spans
}
