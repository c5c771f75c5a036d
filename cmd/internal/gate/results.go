package gate

import (
	"slices"

	"github.com/gpusoak/gpusoak/harness/result"
)

// OfRun decides by the findings of a run or an analysis that count. Each choice of --only needs a pass, in
// a run that reached its end. One that matches nothing, or only findings that are accepted or
// inconclusive, is unsupported, so that not even --inconclusive pass makes it a pass.
func (o *Only) OfRun(r *result.Result) Decision {
	decisions := []Decision{passed}
	if !r.Complete {
		decisions = append(decisions, unsupported(whyIncomplete(r)))
	}
	for _, f := range r.Findings {
		holdsBack := f.Verdict == result.Fail || f.Verdict != result.Pass && !f.Advisory
		if holdsBack && f.Accepted == "" && o.Takes(f) {
			decisions = append(decisions, decidedBy(f))
		}
	}
	for _, s := range o.selectors {
		decisions = append(decisions, s.support(r))
	}
	if !o.Given() && r.Verdict != result.Pass {
		decisions = append(decisions, Decision{Verdict: r.Verdict, Reason: "the run did not pass"})
	}
	return worst(decisions...)
}

func whyIncomplete(r *result.Result) string {
	switch {
	case r.Run == nil:
		return "a file could not be read"
	case r.Provisional:
		return "the run is still going"
	}
	return "the run did not reach its end"
}

// support passes if the selector takes a pass, and every subject has a finding that is settled or accepted.
// So an advisory finding that is inconclusive is passed over only beside another on the same subject.
func (s selector) support(r *result.Result) Decision {
	type subject struct{ name, source string }
	var taken, open []result.Finding
	settled := map[subject]bool{}
	hasPass := false
	for _, f := range r.Findings {
		if !s.takes(f) || isBystander(f, r) {
			continue
		}
		taken = append(taken, f)
		hasPass = hasPass || f.Verdict == result.Pass
		if f.Verdict != result.Inconclusive || f.Accepted != "" {
			settled[subject{f.Subject, f.Source}] = true
		}
	}
	for _, f := range taken {
		if !settled[subject{f.Subject, f.Source}] {
			open = append(open, f)
		}
	}
	switch {
	case len(taken) == 0:
		return unsupported("no finding matches " + s.String())
	case len(open) > 0:
		d := decidedBy(open[0])
		d.Unsupported = !hasPass
		return d
	case !hasPass:
		return unsupported("no finding of " + s.String() + " passes, and those that are accepted decide nothing")
	}
	return passed
}

// isBystander is true of the leak findings of gpusoak's own observers in a run that has agents.
// They can fail it, but they say nothing about an agent, so they neither earn a pass nor withhold one.
func isBystander(f result.Finding, r *result.Result) bool {
	isAgent := slices.ContainsFunc(r.Agents, func(a result.Agent) bool { return a.Name == f.Subject })
	return f.Metric != "" && len(r.Agents) > 0 && !isAgent
}

// OfMatrix takes the runs that a matrix reached, and how to decide by each.
func OfMatrix(m *result.Matrix, runs []result.Entry, decide func(*result.Result) Decision) Decision {
	var decisions []Decision
	for i, column := range m.Runs {
		d := unsupported("there was no run")
		if i < len(runs) {
			d = decide(runs[i].Result)
		}
		decisions = append(decisions, d.on(column.Driver))
	}
	return worst(decisions...)
}

// OfFleet gives the worst decision of any node.
func (o *Only) OfFleet(f *result.Fleet) Decision {
	var decisions []Decision
	for _, n := range f.Nodes {
		if n.Result == nil || n.Disturbed {
			decisions = append(decisions, unsupported(clause(n.Reason)).on(n.Name))
		}
		if n.Result != nil {
			decisions = append(decisions, o.OfRun(n.Result).on(n.Name))
		}
	}
	return worst(decisions...)
}

// OfComparison decides by the changes that count, between two runs. The new run must settle
// what is chosen, or nothing would have been compared.
func (o *Only) OfComparison(c *result.Comparison) Decision {
	decisions := []Decision{{Verdict: result.Pass, Reason: "no finding that counts got worse"}}
	for _, change := range c.Findings {
		if change.Verdict != result.Pass && o.Takes(change.Finding) {
			decisions = append(decisions, decidedBy(change.Finding))
		}
	}
	// Whether a failure is new is for the changes to say. Here it is as settled as a pass.
	settled := *c.New.Result
	settled.Findings = slices.Clone(settled.Findings)
	for i, f := range settled.Findings {
		if f.Verdict == result.Fail && f.Accepted == "" {
			settled.Findings[i].Verdict = result.Pass
		}
	}
	return worst(append(decisions, o.OfRun(&settled).on(c.New.Path))...)
}
