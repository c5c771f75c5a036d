package matchers

import (
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/result"
)

// siteVerdict is a heap's answer on a trigger, which each of its sites has its own of.
func siteVerdict(run *Run, f result.Finding, trigger string) result.Verdict {
	// A failure is another trigger's only if its sites say so.
	settled := f.Verdict == result.Pass || f.Verdict == result.Fail && len(f.Sites) > 0
	for _, s := range f.Sites {
		switch {
		case s.Verdict == result.Pass:
		case s.Trigger != nil && s.Trigger.Name != trigger:
		case s.Trigger != nil && s.Verdict == result.Fail:
			return result.Fail
		default:
			settled = false
		}
	}
	if settled && slices.Contains(exercised(run, f), trigger) {
		return result.Pass
	}
	return result.Inconclusive
}

// exercised lists the triggers that a traced agent is known to have met.
func exercised(run *Run, f result.Finding) []string {
	names := []string{string(catalog.Time)}
	add := func(name string, met bool) {
		if met {
			names = append(names, name)
		}
	}
	add(string(catalog.Process), run.Counts.Processes > 0)
	add(string(catalog.Scrape), run.Counts.Scrapes > 0)
	for _, a := range run.Agents {
		add(string(catalog.Poll), a.Name == f.Subject && a.Trace != nil && a.Trace.Polls > 0)
	}
	for _, action := range run.Actions {
		add(action.Name, action.Done > 0)
	}
	for _, cost := range f.Costs {
		names = append(names, cost.Name)
	}
	for _, s := range f.Sites {
		if s.Trigger != nil {
			names = append(names, s.Trigger.Name)
		}
	}
	return names
}
