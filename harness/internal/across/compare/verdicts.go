package compare

import (
	"slices"

	"github.com/gpusoak/gpusoak/harness/result"
)

// The checks that only a comparison or a history makes.
const (
	ComparableCheck = "comparable"
	RateCheck       = "leak-rate"
	LevelCheck      = "memory-level"
	LatencyCheck    = "nvml-latency"
	ContextCheck    = "context-overhead"
)

// Say makes a change about the subject of a finding. What the scenario accepts
// of that finding is only noted.
func Say(direction result.Direction, check string, about *result.Finding, summary string) result.Change {
	c := result.Change{Direction: direction, Finding: result.Finding{
		Check: check, Subject: about.Subject, Metric: about.Metric, Source: about.Source, Verdict: result.Pass, Summary: summary,
	}}
	switch {
	case direction != result.Worse && direction != result.Unsettled:
	case about.Accepted != "":
		c.Direction, c.Accepted = result.Noted, about.Accepted
	case direction == result.Worse:
		c.Verdict = result.Fail
	default:
		c.Verdict = result.Inconclusive
	}
	return c
}

// Obstacle is a reason why runs cannot be compared.
func Obstacle(subject, summary, next string) result.Change {
	c := Say(result.Unsettled, ComparableCheck, &result.Finding{Subject: subject}, summary)
	c.Next = next
	return c
}

// Verdict is the worst of the changes'.
func Verdict(changes []result.Change) result.Verdict {
	for _, verdict := range []result.Verdict{result.Fail, result.Inconclusive} {
		if slices.ContainsFunc(changes, func(c result.Change) bool { return c.Verdict == verdict }) {
			return verdict
		}
	}
	return result.Pass
}

// Shift says what became of a pair's verdict. The old finding is from where,
// such as "the old run".
func Shift(p result.Pair, where string) result.Change {
	was, is := verdictOf(p.Old), verdictOf(p.New)
	about := p.New
	if about == nil {
		about = p.Old
	}
	then := map[result.Verdict]string{result.Pass: "passed", result.Fail: "failed", result.Inconclusive: "was inconclusive", absent: "was not checked"}[was]
	now := map[result.Verdict]string{result.Pass: "passes", result.Fail: "fails", result.Inconclusive: "is inconclusive", absent: "is not checked"}[is]
	if was == is {
		now = "still " + now
		if is == result.Inconclusive {
			now = "still is"
		}
	} else {
		now = "now " + now
	}
	trend := direction(was, is, about.Advisory)
	if trend == result.Better && !rulesOut(p.New, p.Old) {
		trend, now = result.Noted, now+", but without ruling out the old leak"
	}
	summary := "It " + then + " in " + where + ", and " + now
	if summary += "."; p.New != nil && p.New.Summary != "" {
		summary += " " + p.New.Summary
	}
	c := Say(trend, about.Check, about, summary)
	if was == result.Fail && (p.New == nil || p.Old.Summary != p.New.Summary) {
		c.Details = []string{"Before: " + p.Old.Summary}
	}
	switch {
	case c.Verdict == result.Pass:
	case p.New == nil:
		c.Next = "Run the same scenario with the same agents, and give each agent the same name in every run."
	default:
		c.Details, c.Next = append(c.Details, p.New.Details...), p.New.Next
	}
	return c
}

// rulesOut reports whether a pass would have shown a failure's leak. A shorter
// run, a lighter load or a wider budget passes with the leak still there.
func rulesOut(pass, failure *result.Finding) bool {
	if t := failure.Trigger; t != nil && len(pass.Costs) > 0 {
		return slices.ContainsFunc(pass.Costs, func(cost result.Trigger) bool { return cost.Name == t.Name && cost.PerEvent.High < t.PerEvent.Value })
	}
	return failure.PerHour == nil || pass.RulesOut < failure.PerHour.Value
}

// absent stands for the verdict of a finding that a run does not have.
const absent result.Verdict = ""

func verdictOf(f *result.Finding) result.Verdict {
	if f == nil {
		return absent
	}
	return f.Verdict
}

func direction(was, is result.Verdict, advisory bool) result.Direction {
	switch {
	case is == result.Fail && was == result.Fail:
		return result.Failing
	case is == result.Fail:
		return result.Worse
	case is == result.Pass && was == result.Fail:
		return result.Better
	case is == result.Pass, advisory && was != result.Fail:
		// Advisory findings come and go between healthy runs.
		return result.Same
	case was == result.Pass:
		return result.Unsettled
	}
	return result.Noted
}
