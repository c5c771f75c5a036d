package redact

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
	"unicode"
)

// shortestToken is the fewest letters and digits in a row that are not likely to be a word or a name.
const shortestToken = 16

// Set is the values that must not be recorded. The zero value is empty.
type Set []string

// AddDeclared adds the values that a scenario sets, except the harmless ones.
func (s *Set) AddDeclared(env map[string]string) {
	for name, value := range env {
		if !Harmless(name, value) {
			s.add(value)
			s.AddURLs(value)
		}
	}
}

// AddHeaders adds the credentials among a request's headers, without a word such as Bearer before them.
func (s *Set) AddHeaders(headers map[string]string) {
	for name, value := range headers {
		if SecretHeader(name) {
			s.add(secretsLike().scheme.ReplaceAllString(value, ""))
		}
	}
}

// AddSecrets adds tokens and passwords that are known to be such.
func (s *Set) AddSecrets(values ...string) {
	for _, value := range values {
		s.addEscaped(value)
	}
}

// AddCredentials adds what a bundle would mask in a command or a request's body.
func (s *Set) AddCredentials(texts ...string) {
	for i, text := range texts {
		s.AddURLs(text)
		if offset, found := secretInArgument(texts, i); found {
			s.add(text[offset:])
		}
		for _, credential := range findCredentials(text) {
			// A shell fills in a variable, and its name is no secret.
			if value := credential.in(text); !strings.HasPrefix(value, "$") {
				s.addEscaped(value)
			}
		}
	}
}

// AddURLs adds the passwords and tokens of the URLs that a run is given, so that they are masked
// apart from their URLs too. A long generated value counts as a token whatever its parameter is called.
func (s *Set) AddURLs(text string) {
	for _, login := range findLogins(text) {
		user, password, hasPassword := strings.Cut(login.in(text), ":")
		if !hasPassword {
			password = user
		}
		s.addEscaped(password)
	}
	for _, p := range parametersIn(text) {
		value := p.value.in(text)
		if sharing.isSecretName(p.name) || looksLikeToken(value) {
			s.addEscaped(value)
		}
	}
}

// addEscaped adds a value as a URL has it and as a server reads it. A word, such as the
// password "postgres", is left out: it would be masked in the names of programs and hosts too.
func (s *Set) addEscaped(value string) {
	isWord := !strings.ContainsFunc(value, func(r rune) bool { return !unicode.IsLower(r) })
	if len(value) < distinctSecret || isWord && len(value) < shortestToken {
		return
	}
	s.add(value)
	if decoded, err := url.PathUnescape(value); err == nil {
		s.add(decoded)
	}
}

// looksLikeToken leaves out what else is long in a query: addresses, metrics' names and GPUs' UUIDs.
func looksLikeToken(value string) bool {
	isLongRun := func(run string) bool { return len(run) >= shortestToken && looksGenerated(run) }
	runs := strings.FieldsFunc(value, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return slices.ContainsFunc(runs, isLongRun)
}

// AddInherited adds the values in a NAME=VALUE list whose names suggest a secret.
func (s *Set) AddInherited(environ []string) {
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		if SecretName(name) && !secretsLike().settingValue.MatchString(value) {
			s.add(value)
		}
	}
}

// add stores each line of a value separately, because logs are masked a line at
// a time. The longest come first, so that no secret hides only the start of another.
func (s *Set) add(value string) {
	for line := range strings.Lines(value) {
		line = strings.TrimSpace(line)
		if len(line) >= shortestSecret && !slices.Contains(*s, line) {
			*s = append(*s, line)
		}
	}
	slices.SortFunc(*s, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
}

// Mask hides the set's values, and the login and secret parameters of any URL, in text.
func (s Set) Mask(text string) string {
	for _, secret := range s {
		text = strings.ReplaceAll(text, secret, Hidden)
	}
	return replaceSpans(text, findInURLs(text), func(span) string { return Hidden })
}

// MaskFile is Mask for the path of a file that a program has open. A value that is the
// whole path of its log has shown itself to be a setting, and is no secret.
func (s Set) MaskFile(path string) string {
	if strings.HasSuffix(path, ".log") && !looksLikeToken(path) {
		s = slices.DeleteFunc(slices.Clone(s), func(secret string) bool { return secret == path })
	}
	return s.Mask(path)
}

// MaskAll applies Mask to a copy of a list.
func (s Set) MaskAll(texts []string) []string {
	masked := slices.Clone(texts)
	for i, text := range masked {
		masked[i] = s.Mask(text)
	}
	return masked
}
