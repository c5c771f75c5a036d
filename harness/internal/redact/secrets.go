// Package redact keeps the values of environment variables, and credentials
// in URLs, out of what is recorded.
package redact

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Hidden stands where a secret was.
const Hidden = "***"

// shortest is the least length that is searched for in other text; anything
// shorter would match by chance.
const shortest = 4

type patterns struct{ secretName, pathName, setting, credentials *regexp.Regexp }

var compiled = sync.OnceValue(func() patterns {
	return patterns{
		secretName:  regexp.MustCompile(`(?i)secret|token|passw|passphrase|credential|private|cookie|(^|[_.-])(api)?(key|pass|pwd|auth|pin|dsn)($|[_.-])`),
		pathName:    regexp.MustCompile(`^(\w*PATH|HOME|PWD|LANG|LC_\w+|TERM|TZ|LD_PRELOAD|CUDA_VISIBLE_DEVICES|SSH_AUTH_SOCK)$`),
		setting:     regexp.MustCompile(`(?i)^(\d{1,4}[a-z%]{0,3}|true|false|on|off|all|)$`),
		credentials: regexp.MustCompile(`(://)[^/@\s]+@`),
	}
})

// SecretName reports whether a variable or flag of this name is likely to hold a secret.
func SecretName(name string) bool {
	return compiled().secretName.MatchString(name) && !compiled().pathName.MatchString(name)
}

// Harmless reports whether a variable that a scenario sets may be recorded: a
// search path, a small number or a switch. Any other value might be a secret.
func Harmless(name, value string) bool {
	return !SecretName(name) && (compiled().pathName.MatchString(name) || compiled().setting.MatchString(value))
}

// Set is the values that must not be recorded. The zero value is empty.
type Set []string

// AddDeclared adds the values that a scenario sets, but for the harmless ones.
func (s *Set) AddDeclared(env map[string]string) {
	for name, value := range env {
		if !Harmless(name, value) {
			s.add(value)
		}
	}
}

// AddInherited adds the values in a NAME=VALUE list whose names say secret.
func (s *Set) AddInherited(environ []string) {
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		if SecretName(name) && !Harmless("", value) {
			s.add(value)
		}
	}
}

// add keeps the lines of a value apart, as logs are masked a line at a time,
// and the longest first, so that no secret hides only the start of another.
func (s *Set) add(value string) {
	for line := range strings.Lines(value) {
		if line = strings.TrimSpace(line); len(line) >= shortest && !slices.Contains(*s, line) {
			*s = append(*s, line)
		}
	}
	slices.SortFunc(*s, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
}

// Mask hides every secret in text.
func (s Set) Mask(text string) string {
	for _, secret := range s {
		text = strings.ReplaceAll(text, secret, Hidden)
	}
	if strings.Contains(text, "://") {
		text = compiled().credentials.ReplaceAllString(text, "${1}"+Hidden+"@")
	}
	return text
}

// MaskAll hides every secret in a copy of a list.
func (s Set) MaskAll(texts []string) []string {
	masked := slices.Clone(texts)
	for i, text := range masked {
		masked[i] = s.Mask(text)
	}
	return masked
}
