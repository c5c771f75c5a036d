package compare

import (
	"cmp"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/result"
)

// The checks that only a comparison or a history makes.
const (
	ComparableCheck = "comparable"
	RateCheck       = "leak-rate"
	SiteCheck       = "leak-site"
	LevelCheck      = "memory-level"
	LatencyCheck    = "nvml-latency"
	ContextCheck    = "context-overhead"
)

// UnitOf is the unit that a finding carries or, for an old result, the catalog's
// unit for its metric. It is empty when the finding has no metric.
func UnitOf(f *result.Finding) result.Unit {
	if f.Metric == "" {
		return ""
	}
	return cmp.Or(f.Unit, result.Unit(catalog.MetricName(f.Metric).Describe().Unit))
}

// NewChange makes a change about the subject of a finding. If the scenario accepts
// that finding, a change for the worse is only noted.
func NewChange(direction result.Direction, check string, about *result.Finding, summary string) result.Change {
	c := result.Change{Direction: direction, Finding: result.Finding{
		Check:   check,
		Subject: about.Subject,
		Metric:  about.Metric,
		Unit:    UnitOf(about),
		Source:  about.Source,
		Verdict: result.Pass,
		Summary: summary,
	}}
	if direction != result.Worse && direction != result.Unsettled {
		return c
	}
	switch {
	case about.Accepted != "":
		c.Direction = result.Noted
		c.Accepted = about.Accepted
	case direction == result.Worse:
		c.Verdict = result.Fail
	default:
		c.Verdict = result.Inconclusive
	}
	return c
}

// Blocker is a reason why runs cannot be compared, which keeps the comparison from passing.
func Blocker(subject, summary, next string) result.Change {
	c := NewChange(result.Unsettled, ComparableCheck, &result.Finding{Subject: subject}, summary)
	c.Next = next
	return c
}

// Verdict is the worst of the changes' verdicts.
func Verdict(changes []result.Change) result.Verdict {
	for _, verdict := range []result.Verdict{result.Fail, result.Inconclusive} {
		if slices.ContainsFunc(changes, func(c result.Change) bool { return c.Verdict == verdict }) {
			return verdict
		}
	}
	return result.Pass
}

// absent stands for the verdict of a finding that a run does not have.
const absent result.Verdict = ""

func verdictOf(f *result.Finding) result.Verdict {
	if f == nil {
		return absent
	}
	return f.Verdict
}

// verdictWords complete "It ... in the old run, and now ...".
var verdictWords = map[result.Verdict]struct{ past, present string }{
	result.Pass:         {"passed", "passes"},
	result.Fail:         {"failed", "fails"},
	result.Inconclusive: {"was inconclusive", "is inconclusive"},
	absent:              {"was not checked", "is not checked"},
}

const sameAgents = "Run the same scenario with the same agents, and give each agent the same name in every run."

// VerdictChange says what became of a verdict. One of the findings may be nil.
func VerdictChange(before, after RunFinding, oldName string) result.Change {
	p := result.Pair{Old: before.Finding, New: after.Finding}
	was := verdictOf(p.Old)
	is := verdictOf(p.New)
	about := cmp.Or(p.New, p.Old)

	direction := directionOf(was, is, about.Advisory)
	if direction == result.Unsettled && is == absent && comesWithAnother(about.Check) {
		direction = result.Noted
	}
	byTracing := is == absent && lostToTracing(before, after.In)
	if byTracing && !about.Advisory {
		direction = result.Unsettled
	}
	present := presentClause(was, is)
	if direction == result.Better && !rulesOut(after, before) {
		direction = result.Noted
		present += ", but without ruling out the old leak"
	}
	summary := "It " + verdictWords[was].past + " in " + oldName + ", and " + present + "."
	if p.New != nil && p.New.Summary != "" {
		summary += " " + p.New.Summary
	}

	c := NewChange(direction, about.Check, about, summary)
	if was == result.Fail && (p.New == nil || p.Old.Summary != p.New.Summary) {
		c.Details = []string{"Before: " + p.Old.Summary}
	}
	if p.New != nil {
		c.Notes = p.New.Notes
	}
	switch {
	case c.Verdict == result.Pass:
	case p.New == nil:
		c.Next = sameAgents
	default:
		c.Details = append(c.Details, p.New.Details...)
		c.Next = p.New.Next
		c.Sites = p.New.Sites
	}
	if byTracing {
		explainTracing(&c)
	}
	return c
}

// comesWithAnother reports whether a check is made only beside another, when there is something to
// judge. An older gpusoak does not make it, and if its agent is missing the other check says so.
func comesWithAnother(name string) bool {
	return slices.ContainsFunc(catalog.Checks, func(check catalog.Check) bool {
		return check.Name == name && check.With != ""
	})
}

func presentClause(was, is result.Verdict) string {
	switch {
	case was != is:
		return "now " + verdictWords[is].present
	case is == result.Inconclusive:
		return "still is"
	}
	return "still " + verdictWords[is].present
}

// directionOf never calls a finding worse or unsettled only because the old run
// lacks it: a newer gpusoak measures more. It takes a failure to be worse.
func directionOf(was, is result.Verdict, advisory bool) result.Direction {
	switch {
	case is == result.Fail && was == result.Fail:
		return result.Failing
	case is == result.Fail:
		return result.Worse
	case is == result.Pass && was == result.Fail:
		return result.Better
	case is == result.Pass:
		return result.Same
	case advisory && was != result.Fail:
		// Advisory findings come and go between healthy runs.
		return result.Same
	case was == result.Pass:
		return result.Unsettled
	}
	return result.Noted
}
