// Package digest words a result for people, in no particular format: the order
// of findings, the headline, the facts and the tables. It takes every verdict
// and figure from the result as it stands.
package digest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports/internal/table"
)

// Status is how a finding is shown: its verdict, unless the scenario accepts it
// or it is an inconclusive that does not count. The most urgent comes first.
type Status int

// The statuses, in the order in which findings are listed.
const (
	Fail Status = iota
	Inconclusive
	Accepted
	Advisory
	Pass
)

// String is the status in one lower-case word.
func (s Status) String() string {
	return [...]string{"fail", "inconclusive", "accepted", "advisory", "pass"}[s]
}

// Label is the status in capitals.
func (s Status) Label() string { return strings.ToUpper(s.String()) }

// Symbol tells the statuses apart without colour.
func (s Status) Symbol() string { return [...]string{"✕", "?", "~", "i", "✓"}[s] }

// OfVerdict shows a verdict that it does not know as inconclusive, never as a pass.
func OfVerdict(v result.Verdict) Status {
	switch v {
	case result.Pass:
		return Pass
	case result.Fail:
		return Fail
	}
	return Inconclusive
}

// Of is the status of a finding.
func Of(f result.Finding) Status {
	status := OfVerdict(f.Verdict)
	switch {
	case status != Pass && f.Accepted != "":
		return Accepted
	case status == Inconclusive && f.Advisory:
		return Advisory
	}
	return status
}

// Sorted returns the findings by status, and otherwise in the order given.
func Sorted(findings []result.Finding) []result.Finding {
	sorted := slices.Clone(findings)
	slices.SortStableFunc(sorted, func(a, b result.Finding) int { return cmp.Compare(Of(a), Of(b)) })
	return sorted
}

// With returns the findings that have one of the statuses, sorted.
func With(findings []result.Finding, statuses ...Status) []result.Finding {
	return slices.DeleteFunc(Sorted(findings), func(f result.Finding) bool { return !slices.Contains(statuses, Of(f)) })
}

// Title names a finding, as in "leak: exporter memory".
func Title(f result.Finding) string {
	return Join(": ", f.Check, Join(" ", f.Subject, MetricName(f.Metric)))
}

// Origin is the file to name beside a finding or series. With only one file,
// naming it each time would be noise.
func Origin(r *result.Result, source string) string {
	return when(len(r.Sources) > 1, source)
}

// Tally counts the findings, as in "1 failed, 12 passed".
func Tally(r *result.Result) string {
	var counts [Pass + 1]int
	for _, f := range r.Findings {
		counts[Of(f)]++
	}
	var parts []string
	for status, word := range [...]string{"failed", "inconclusive", "accepted", "advisory", "passed"} {
		parts = append(parts, when(counts[status] > 0, Whole(counts[status])+" "+word))
	}
	unread := len(Unreadable(r))
	return Join(", ", cmp.Or(Join(", ", parts...), "no findings"), when(unread > 0, Count(unread, "file")+" not read"))
}

// Unreadable returns the files of an analysis that could not be read.
func Unreadable(r *result.Result) []result.Source {
	return slices.DeleteFunc(slices.Clone(r.Sources), func(s result.Source) bool { return s.Error == "" })
}

// Headline is the tally with the caveats that must travel with the verdict.
func Headline(r *result.Result) string { return Tally(r) + Qualifiers(r) }

// Qualifiers is the caveats as a suffix, such as " (simulated)", or nothing.
func Qualifiers(r *result.Result) string { return qualifiers(Caveats(r)) }

func qualifiers(caveats []table.Fact) string {
	var labels []string
	for _, caveat := range caveats {
		labels = append(labels, strings.ToLower(caveat.Label))
	}
	return around(" (", Join(", ", labels...), ")")
}

// Passes is the passing findings in brief, a line each. A leak finding keeps
// its summary, which says what the pass rules out; any other check that passed
// on several subjects becomes one line that lists them, with their remarks.
func Passes(r *result.Result) []Brief {
	passed := With(r.Findings, Pass)
	slices.SortStableFunc(passed, func(a, b result.Finding) int {
		return cmp.Compare(when(a.Check != "leak", a.Check), when(b.Check != "leak", b.Check)) // leaks first
	})
	subjects, remarks := map[string][]string{}, map[string][]string{}
	for _, f := range passed {
		for _, remark := range f.Details {
			if f.Check != "leak" && !slices.Contains(remarks[f.Check], remark) {
				remarks[f.Check] = append(remarks[f.Check], remark)
			}
		}
		subjects[f.Check] = append(subjects[f.Check], Join(" ", f.Subject, MetricName(f.Metric)))
	}
	var briefs []Brief
	listed := map[string]bool{}
	for _, f := range passed {
		remark := around(" ", Join(" ", remarks[f.Check]...), "")
		switch {
		case f.Check == "leak" || len(subjects[f.Check]) == 1:
			briefs = append(briefs, Brief{f.Check, f.Summary + around(" (", Origin(r, f.Source), ")") + remark})
		case !listed[f.Check]:
			listed[f.Check] = true
			briefs = append(briefs, Brief{f.Check, "Holds for " + Join(", ", subjects[f.Check]...) + "." + remark})
		}
	}
	return briefs
}

// Brief is one line about a check that passed.
type Brief struct {
	Check string
	Text  string
}
