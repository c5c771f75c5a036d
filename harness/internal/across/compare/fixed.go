package compare

import (
	"cmp"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/result"
)

// Basis gives, for each check that only a comparison makes, the check whose figures it compares.
var Basis = map[string]string{
	RateCheck:    catalog.LeakCheck,
	SiteCheck:    catalog.LeakCheck,
	LevelCheck:   catalog.LeakCheck,
	LatencyCheck: catalog.DriverHealthCheck,
	ContextCheck: catalog.ProcessMemoryCheck,
}

// Fixed is Runs with a stricter verdict: it passes only if something failed in the old run, all of that
// is shown to be gone, and nothing got worse. Only the findings that chosen takes count; nil takes all.
func Fixed(before, after result.Entry, chosen func(result.Finding) bool) *result.Comparison {
	if chosen == nil {
		chosen = func(result.Finding) bool { return true }
	}
	c := Runs(before, after)
	blockers := mismatches(c)
	if len(blockers) > 0 {
		c.Findings = notShown(blockers)
		return c
	}

	failures := failuresToFix(c.Pairs, chosen)
	// The old run need not be whole: its failure may be what ended it.
	blockers = Unfinished(after)
	if len(failures) == 0 {
		blockers = append(blockers, Blocker(before.Path,
			"Nothing that counts failed in "+before.Path+", so there is no fix to show.",
			"Give the run that fails first. If that is this one, run the old version until it does."))
	}
	changes := notShown(blockers)
	figures := driverChanges(before.Result, after.Result, oldRun)
	figures = append(figures, CallChanges(before.Result, after.Result, oldRun)...)
	for _, p := range c.Pairs {
		if slices.Contains(failures, p.Old) {
			changes = append(changes, fixChange(p, before.Result, after.Result))
		} else {
			changes = append(changes, otherChange(p, c, chosen))
		}
		figures = append(figures, growthChanges(p, c, oldRun)...)
	}
	for _, change := range figures {
		changes = append(changes, unlessChosen(change, chosen))
	}
	c.Findings = changes
	c.Verdict = Verdict(changes)
	return c
}

// failuresToFix gives the old failures that must be gone. One that the old scenario accepted is
// among them only if it now fails without being accepted, or if nothing else failed.
func failuresToFix(pairs []result.Pair, chosen func(result.Finding) bool) []*result.Finding {
	var counted, accepted []*result.Finding
	for _, p := range pairs {
		switch {
		case verdictOf(p.Old) != result.Fail || !chosen(*p.Old):
		case p.Old.Accepted == "", verdictOf(p.New) == result.Fail && p.New.Accepted == "":
			counted = append(counted, p.Old)
		default:
			accepted = append(accepted, p.Old)
		}
	}
	if len(counted) == 0 {
		return accepted
	}
	return counted
}

// fixChange says whether the pair's old failure is gone.
func fixChange(p result.Pair, before, after *result.Result) result.Change {
	c := NewChange(result.NotShown, p.Old.Check, cmp.Or(p.New, p.Old), "")
	c.Verdict = result.Inconclusive
	if p.New == nil || p.New.Summary != p.Old.Summary {
		c.Details = []string{"Before: " + p.Old.Summary}
	}
	if p.New == nil {
		c.Summary = "It failed in the old run, and the new one does not check it."
		c.Next = sameAgents
		if lostToTracing(RunFinding{p.Old, before}, after) {
			explainTracing(&c)
		}
		return c
	}
	c.Notes = p.New.Notes
	c.Next = p.New.Next
	switch {
	case p.New.Verdict == result.Fail && p.New.Accepted != "":
		c.Summary = "It failed in the old run, and the new scenario only accepts it."
		c.Next = "Take it out of the scenario's accept list, and run it again."
	case p.New.Verdict == result.Fail:
		c.Direction = result.NotFixed
		c.Verdict = result.Fail
		c.Summary = "It failed in the old run, and still fails."
		c.Details = append(c.Details, p.New.Details...)
		c.Sites = p.New.Sites
	case p.New.Verdict != result.Pass:
		c.Summary = "It failed in the old run, and now is inconclusive."
	default:
		settlePass(&c, fixDoubt(RunFinding{p.Old, before}, RunFinding{p.New, after}))
	}
	if p.New.Summary != "" {
		c.Summary += " " + p.New.Summary
	}
	return c
}

// settlePass completes the change of a failure that now passes.
func settlePass(c *result.Change, d doubt) {
	c.Next = d.next
	if d.given() {
		c.Summary = "It now passes, but " + d.why + "."
		return
	}
	c.Direction = result.Fixed
	c.Verdict = result.Pass
	c.Summary = "It failed in the old run, and now passes in a run that would have shown it."
}

// otherChange is for a pair with no failure that must be gone. The new run
// must be valid whatever is chosen, and even if the old one was not.
func otherChange(p result.Pair, c *result.Comparison, chosen func(result.Finding) bool) result.Change {
	before, after := sidesOf(p, c)
	change := AllowForUpgrade(VerdictChange(before, after, oldRun), c.Old.Result, c.Pairs)
	if change.Check != catalog.RunValidCheck {
		return unlessChosen(change, chosen)
	}
	if p.New != nil && p.New.Verdict != result.Pass {
		change.Direction = result.NotShown
		change.Verdict = result.Inconclusive
		change.Next = p.New.Next
	}
	return change
}

// unlessChosen only notes a change for the worse in a finding that does not count.
func unlessChosen(c result.Change, chosen func(result.Finding) bool) result.Change {
	about := c.Finding
	about.Check = cmp.Or(Basis[c.Check], c.Check)
	if c.Verdict == result.Pass || chosen(about) {
		return c
	}
	c.Direction = result.Noted
	c.Verdict = result.Pass
	c.Details = append(slices.Clone(c.Details), "It is not among the chosen findings, so it does not count.")
	return c
}

// notShown gives blockers the direction that they have when a fix is to be shown.
func notShown(blockers []result.Change) []result.Change {
	for i := range blockers {
		blockers[i].Direction = result.NotShown
	}
	return blockers
}
