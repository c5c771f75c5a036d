package redact

import (
	"cmp"
	"slices"
	"strings"
)

// Set is the values that must not be recorded. The zero value is empty.
type Set []string

// AddDeclared adds the values that a scenario sets, except the harmless ones.
func (s *Set) AddDeclared(env map[string]string) {
	for name, value := range env {
		if !Harmless(name, value) {
			s.add(value)
		}
	}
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

// Mask hides the set's values, and the login of any URL, in text.
func (s Set) Mask(text string) string {
	for _, secret := range s {
		text = strings.ReplaceAll(text, secret, Hidden)
	}
	return replaceSpans(text, recording.findLogins(text), func(span) string { return Hidden })
}

// MaskAll applies Mask to a copy of a list.
func (s Set) MaskAll(texts []string) []string {
	masked := slices.Clone(texts)
	for i, text := range masked {
		masked[i] = s.Mask(text)
	}
	return masked
}
