// Package compare sets results side by side, and says what got worse. It is
// pure, and judges no samples: it works from the findings as they stand.
package compare

import (
	"slices"

	"github.com/gpusoak/gpusoak/harness/result"
)

const oldRun = "the old run"

// Runs compares two results, which the comparison keeps.
func Runs(before, after result.Entry) *result.Comparison { return Against(before, after, oldRun) }

// Against is Runs with where in place of "the old run".
func Against(before, after result.Entry, where string) *result.Comparison {
	then, now := before.Result, after.Result
	c := &result.Comparison{
		Version: result.Version, Kind: "comparison", Simulated: then.Simulated || now.Simulated,
		Old: before, New: after, Differences: differences(then, now), Pairs: Match(then, now),
	}
	var changes []result.Change
	for i, p := range c.Pairs {
		changes = append(changes, Shift(p, where))
		if Measured(p.Old) && Measured(p.New) {
			c.Pairs[i].PerHour = new(less(*p.New.PerHour, *p.Old.PerHour))
			changes = append(changes, growthChanges(Reading{p.Old, then}, Reading{p.New, now}, where)...)
		}
	}
	changes = append(changes, driverChanges(then, now, where)...)

	// What a cut-off run proves still counts. Between unlike runs nothing does.
	c.Findings = slices.Concat(Unfinished(before), Unfinished(after), changes)
	if obstacles := unlike(c); len(obstacles) > 0 {
		c.Findings = obstacles
	}
	c.Verdict = Verdict(c.Findings)
	return c
}

// Unfinished is the obstacle of a run that has not reached its end, if it has not.
func Unfinished(e result.Entry) []result.Change {
	switch {
	case e.Result.Provisional:
		return []result.Change{Obstacle(e.Path, e.Path+" is still running, and its findings may change.", "Let the run finish.")}
	case !e.Result.Complete:
		return []result.Change{Obstacle(e.Path, e.Path+" is incomplete, and the rest might have shown more.", "Run it again, to its end.")}
	}
	return nil
}

func unlike(c *result.Comparison) []result.Change {
	var obstacles []result.Change
	if c.Old.Result.Simulated != c.New.Result.Simulated {
		simulated, other := c.Old.Path, c.New.Path
		if c.New.Result.Simulated {
			simulated, other = other, simulated
		}
		obstacles = append(obstacles, Obstacle("driver", simulated+" used the simulated driver and "+other+" did not, so neither says anything about the other.",
			"Compare two real runs, or two simulated ones."))
	}
	if !slices.ContainsFunc(c.Pairs, Shared) {
		obstacles = append(obstacles, Obstacle("findings", "The runs have no finding in common.",
			"Run the same scenario for both. With several agents, give each the same name in both."))
	}
	return obstacles
}
