// Package compare sets two results side by side, and says what got worse. It is
// pure, and judges no samples: it works from the findings as they stand.
//
// Where a function takes oldName, that is what its sentences call the old side,
// such as "the old run" or "a typical earlier run".
package compare

import (
	"slices"

	"github.com/gpusoak/gpusoak/harness/result"
)

const oldRun = "the old run"

// Runs compares two results, which the comparison keeps.
func Runs(before, after result.Entry) *result.Comparison {
	return Against(before, after, oldRun)
}

// Against is Runs with another name for the old side.
func Against(before, after result.Entry, oldName string) *result.Comparison {
	c := &result.Comparison{
		Version:     result.Version,
		Kind:        "comparison",
		Simulated:   before.Result.Simulated || after.Result.Simulated,
		Old:         before,
		New:         after,
		Differences: differences(before.Result, after.Result),
		Pairs:       Match(before.Result, after.Result),
	}
	var changes []result.Change
	for i, p := range c.Pairs {
		was, is := sidesOf(p, c)
		changes = append(changes, AllowForUpgrade(VerdictChange(was, is, oldName), before.Result, c.Pairs))
		c.Sites = append(c.Sites, sitePairs(was, is)...)
		if HasRate(p.Old) && HasRate(p.New) {
			c.Pairs[i].PerHour = new(subtract(*p.New.PerHour, *p.Old.PerHour))
		}
		changes = append(changes, growthChanges(p, c, oldName)...)
	}
	changes = append(changes, driverChanges(before.Result, after.Result, oldName)...)
	changes = append(changes, CallChanges(before.Result, after.Result, oldName)...)

	// What a cut-off run proves still counts. Between runs that cannot be compared, nothing does.
	c.Findings = mismatches(c)
	if len(c.Findings) == 0 {
		c.Findings = slices.Concat(Unfinished(before), Unfinished(after), changes)
	}
	c.Verdict = Verdict(c.Findings)
	return c
}

// sidesOf gives the findings of one of a comparison's pairs, with their results.
func sidesOf(p result.Pair, c *result.Comparison) (before, after RunFinding) {
	return RunFinding{p.Old, c.Old.Result}, RunFinding{p.New, c.New.Result}
}

// Unfinished gives a blocker if the run has not reached its end.
func Unfinished(e result.Entry) []result.Change {
	switch {
	case e.Result.Provisional:
		summary := e.Path + " is still running, and its findings may change."
		return []result.Change{Blocker(e.Path, summary, "Let the run finish.")}
	case !e.Result.Complete:
		summary := e.Path + " is incomplete, and the rest might have shown more."
		return []result.Change{Blocker(e.Path, summary, "Run it again, to its end.")}
	}
	return nil
}

// mismatches gives a blocker for each reason why the two runs say nothing about each other.
func mismatches(c *result.Comparison) []result.Change {
	var blockers []result.Change
	if c.Old.Result.Simulated != c.New.Result.Simulated {
		simulated, other := c.Old.Path, c.New.Path
		if c.New.Result.Simulated {
			simulated, other = other, simulated
		}
		blockers = append(blockers, Blocker("driver",
			simulated+" used the simulated driver and "+other+" did not, so neither says anything about the other.",
			"Compare two real runs, or two simulated ones."))
	}
	if !AnyInCommon(c.Pairs) {
		blockers = append(blockers, Blocker("findings",
			"The runs have no finding in common.",
			"Run the same scenario for both. With several agents, give each the same name in both."))
	}
	return blockers
}
