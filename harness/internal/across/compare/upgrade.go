package compare

import (
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/result"
)

// laterMetrics are those that the first release did not judge in a run.
var laterMetrics = []result.Metric{result.GPUMemory, result.Files, result.CPU, result.ScrapeLatency, result.Heap}

// isLater reports whether the first release could not have made a finding of a run.
func isLater(f result.Finding) bool {
	return comesWithAnother(f.Check) || f.Check == catalog.LeakCheck && slices.Contains(laterMetrics, f.Metric)
}

// AllowForUpgrade turns a failure into a note if the old run's gpusoak could not look for it, and its
// agent failed there already: a leak of series also slows scrapes, and may always have. An agent that
// passed before is still worse, or a gate would let it through. Pairs are those of the two runs.
func AllowForUpgrade(c result.Change, before *result.Result, pairs []result.Pair) result.Change {
	if c.Direction != result.Worse || !isLater(c.Finding) {
		return c
	}
	byFirstRelease := before.Run != nil && !slices.ContainsFunc(before.Findings, isLater)
	failedBefore := slices.ContainsFunc(pairs, func(p result.Pair) bool {
		isSameAgent := p.New != nil && p.New.Subject == c.Subject && aboutAgent(p.New.Check)
		return isSameAgent && verdictOf(p.Old) == result.Fail && p.Old.Accepted == "" && p.New.Verdict == result.Fail
	})
	if !byFirstRelease || !failedBefore {
		return c
	}
	c.Direction = result.Noted
	c.Verdict = result.Pass
	c.Details = append(slices.Clone(c.Details),
		"An older gpusoak judged the old run, where this agent failed already, so this may not be new.")
	c.Next = "Give gpusoak compare the two runs' directories, which it judges afresh."
	return c
}
