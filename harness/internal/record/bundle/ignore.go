package bundle

import (
	"maps"
	"regexp"
	"slices"
)

// ignoreList keeps the patterns of --ignore matching the same tenants after
// their command lines are anonymized.
type ignoreList struct {
	fields     *fieldAnonymizer
	original   []*regexp.Regexp
	anonymized []*regexp.Regexp
	ignored    map[string]bool // the anonymized command lines that the original patterns matched
	// diverged is set once the anonymized patterns gave another answer than the original ones.
	diverged bool
}

func newIgnoreList(patterns []string, fields *fieldAnonymizer) *ignoreList {
	list := &ignoreList{fields: fields, ignored: map[string]bool{}}
	for _, pattern := range patterns {
		list.original = append(list.original, regexp.MustCompile(pattern)) // the record's reader has compiled it
		if anonymized, err := regexp.Compile(fields.pattern(pattern)); err == nil {
			list.anonymized = append(list.anonymized, anonymized)
		}
	}
	return list
}

func matchAny(patterns []*regexp.Regexp, text string) bool {
	return slices.ContainsFunc(patterns, func(p *regexp.Regexp) bool { return p.MatchString(text) })
}

// anonymize returns a tenant's command line for the bundle. Two that differ only
// in a secret stay different, because a pattern may match just one of them.
func (l *ignoreList) anonymize(command string) string {
	anonymized := l.fields.uniqueName(command)
	ignored := matchAny(l.original, command)
	if ignored {
		l.ignored[anonymized] = true
	}
	if ignored != matchAny(l.anonymized, anonymized) {
		l.diverged = true
	}
	return anonymized
}

// patterns returns the anonymized patterns if they still match the same command
// lines, and otherwise one exact pattern for each ignored command line.
func (l *ignoreList) patterns() (patterns []string) {
	if l.diverged {
		for _, command := range slices.Sorted(maps.Keys(l.ignored)) {
			patterns = append(patterns, "^"+regexp.QuoteMeta(command)+"$")
		}
		return patterns
	}
	for _, pattern := range l.anonymized {
		patterns = append(patterns, pattern.String())
	}
	return patterns
}
