package bundle

import (
	"maps"
	"regexp"
	"slices"
)

// excuses keeps the patterns of --ignore matching the processes that they
// matched before the command lines were disguised.
type excuses struct {
	names         *disguise
	before, after []*regexp.Regexp
	excused       map[string]bool // disguised command lines
	astray        bool            // the disguised patterns would excuse others
}

func newExcuses(patterns []string, d *disguise) *excuses {
	e := &excuses{names: d, excused: map[string]bool{}}
	for _, pattern := range patterns {
		e.before = append(e.before, regexp.MustCompile(pattern)) // the reader has compiled it
		if after, err := regexp.Compile(d.pattern(pattern)); err == nil {
			e.after = append(e.after, after)
		}
	}
	return e
}

func matchAny(patterns []*regexp.Regexp, text string) bool {
	return slices.ContainsFunc(patterns, func(p *regexp.Regexp) bool { return p.MatchString(text) })
}

// disguise keeps apart command lines that differ only in a secret.
func (e *excuses) disguise(command string) string {
	disguised := e.names.name(command)
	excused := matchAny(e.before, command)
	if excused {
		e.excused[disguised] = true
	}
	e.astray = e.astray || excused != matchAny(e.after, disguised)
	return disguised
}

// patterns spells out each excused command line where nothing shorter will do.
func (e *excuses) patterns() (patterns []string) {
	if e.astray {
		for _, command := range slices.Sorted(maps.Keys(e.excused)) {
			patterns = append(patterns, "^"+regexp.QuoteMeta(command)+"$")
		}
		return patterns
	}
	for _, pattern := range e.after {
		patterns = append(patterns, pattern.String())
	}
	return patterns
}
