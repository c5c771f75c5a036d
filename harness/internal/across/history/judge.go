package history

import (
	"fmt"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/across/compare"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

// A call's median must slow by both of these, as well as beyond its variation.
// They are what driver-health takes for rising latency within one run.
const (
	slowerFactor  = 3
	slowerSeconds = 0.002
)

// What sentences call the old side.
const (
	typicalRun  = "a typical earlier run"
	previousRun = "the run before"
)

// judge compares the newest run with at least one earlier run.
func judge(earlier []run, newest *result.Result) []result.Change {
	var changes []result.Change
	previous := earlier[len(earlier)-1]
	for i := range newest.Findings {
		latest := compare.RunFinding{Finding: &newest.Findings[i], In: newest}
		var past pastFindings
		for _, r := range earlier {
			if r.pairs[i].Old != nil {
				past = append(past, compare.RunFinding{Finding: r.pairs[i].Old, In: r.Result})
			}
		}
		change := verdictChange(past, latest)
		if len(past) == 0 {
			change = compare.AllowForUpgrade(change, previous.Result, previous.pairs)
		}
		changes = append(changes, change)
		changes = append(changes, siteChange(past, latest)...)
		changes = append(changes, rateChange(past, latest)...)
		changes = append(changes, levelChange(past, latest)...)
	}
	// Findings that are gone are sought only in the run before. Otherwise an agent
	// that was retired would be reported as missing for two weeks.
	for _, gone := range previous.pairs[len(newest.Findings):] {
		old := compare.RunFinding{Finding: gone.Old, In: previous.Result}
		latest := compare.RunFinding{Finding: gone.New, In: newest}
		changes = append(changes, compare.VerdictChange(old, latest, previousRun))
	}
	changes = append(changes, compare.CallChanges(previous.Result, newest, previousRun)...)
	return append(changes, latencyChanges(earlier, newest)...)
}

// pastFindings is one finding in each earlier run that has it, the oldest first.
type pastFindings []compare.RunFinding

func (past pastFindings) filter(wanted func(*result.Finding) bool) pastFindings {
	return slices.DeleteFunc(slices.Clone(past), func(p compare.RunFinding) bool { return !wanted(p.Finding) })
}

func (past pastFindings) withVerdict(verdict result.Verdict) pastFindings {
	return past.filter(func(f *result.Finding) bool { return f.Verdict == verdict })
}

// measure takes one number from a finding.
type measure func(*result.Finding) float64

func level(f *result.Finding) float64    { return f.Level }
func perHour(f *result.Finding) float64  { return f.PerHour.Value }
func perEvent(f *result.Finding) float64 { return f.Trigger.PerEvent.Value }

func (past pastFindings) values(of measure) []float64 {
	values := make([]float64, len(past))
	for i, p := range past {
		values[i] = of(p.Finding)
	}
	return values
}

// verdictChange compares a verdict with the last one that was not inconclusive. A
// failure stays new while most runs passed, so that it is not missed for being a night old.
func verdictChange(past pastFindings, latest compare.RunFinding) result.Change {
	if len(past) == 0 {
		return compare.VerdictChange(compare.RunFinding{}, latest, "the earlier runs")
	}
	passed := past.withVerdict(result.Pass)
	failed := past.withVerdict(result.Fail)
	candidates := past.filter(func(f *result.Finding) bool { return f.Verdict != result.Inconclusive })
	switch {
	case len(candidates) == 0:
		candidates = past
	case latest.Verdict != result.Pass && len(passed) > len(failed):
		candidates = passed
	}
	old := candidates[len(candidates)-1]
	oldName := previousRun
	if len(past) > 1 {
		oldName = fmt.Sprintf("%d of the %d runs before", len(past.withVerdict(old.Verdict)), len(past))
	}
	return compare.VerdictChange(old, latest, oldName)
}

// siteChange holds a heap's sites against the last run in which it leaked. Like a failure, a site
// stays new while most of those runs did not leak there.
func siteChange(past pastFindings, latest compare.RunFinding) []result.Change {
	failed := past.withVerdict(result.Fail)
	var changes []result.Change
	newSinceLast := false
	for _, old := range failed {
		own := compare.SiteChange(old, latest, "an earlier run")
		changes = append(changes, own...)
		newSinceLast = len(own) > 0
	}
	if newSinceLast || 2*len(changes) > len(failed) {
		return changes[len(changes)-1:]
	}
	return nil
}

// withinVariation replaces a change for the worse that the variation between so many runs may explain.
func withinVariation(c result.Change, about *result.Finding, runs int) result.Change {
	if runs >= runsToTrustVariation {
		summary := c.Summary + " Earlier runs scatter too widely for that to count."
		return compare.NewChange(result.Noted, c.Check, about, summary)
	}
	summary := c.Summary + " " + words.Count(runs, "earlier run") + " are too few to tell that from their scatter."
	unsettled := compare.NewChange(result.Unsettled, c.Check, about, summary)
	unsettled.Next = "Add more runs."
	return unsettled
}

// rateChange is for a leak that was there before. Growth that passes is within its
// budget or its noise, however it compares.
func rateChange(past pastFindings, latest compare.RunFinding) []result.Change {
	past = past.filter(compare.HasLeakRate)
	if len(past) == 0 || !compare.HasLeakRate(latest.Finding) {
		return nil
	}
	measures := []measure{perHour}
	withSameLoad := past.filter(func(f *result.Finding) bool { return compare.SameLoad(f, latest.Finding) })
	if len(withSameLoad) == len(past) {
		measures = append(measures, perEvent)
	}

	// Either measure can show that it is worse. If neither does, the last one is reported.
	var c result.Change
	for _, of := range measures {
		values := past.values(of)
		faster, summary := compare.Faster(past[typicalIndex(values)], latest, typicalRun)
		if faster && standsOut(values, of(latest.Finding)) {
			c = compare.NewChange(result.Worse, compare.RateCheck, latest.Finding, summary)
			c.Next = latest.Next
			break
		}
		c = compare.NewChange(result.Same, compare.RateCheck, latest.Finding, summary)
		if faster {
			c = withinVariation(c, latest.Finding, len(past))
		}
	}
	return []result.Change{c}
}

func levelChange(past pastFindings, latest compare.RunFinding) []result.Change {
	past = past.filter(compare.HasLevel)
	if len(past) == 0 || !compare.HasLevel(latest.Finding) {
		return nil
	}
	levels := past.values(level)
	typical := past[typicalIndex(levels)]
	c := compare.LevelChange(typical, latest, typicalRun)
	switch {
	case c.Direction == result.Worse && !standsOut(levels, latest.Level):
		c = withinVariation(c, latest.Finding, len(past))
	case c.Direction == result.Better && typical.Level-latest.Level <= chanceMargin(levels):
		c.Direction = result.Same
	}
	threshold := typical.Level + max(chanceMargin(levels), compare.LevelMargin(typical.Level))
	c.Details = []string{fmt.Sprintf("Earlier runs held %s to %s, so it takes over %s to count as a rise.",
		words.Bytes(slices.Min(levels)), words.Bytes(slices.Max(levels)), words.Bytes(threshold))}
	return []result.Change{c}
}

func latencyChanges(earlier []run, newest *result.Result) []result.Change {
	if newest.Driver == nil {
		return nil
	}
	var changes []result.Change
	for _, l := range newest.Driver.Latency {
		var medians []float64
		for _, r := range earlier {
			if median, timed := compare.MedianLatency(r.Result, l.Call); timed {
				medians = append(medians, median)
			}
		}
		latest, timed := compare.MedianLatency(newest, l.Call)
		if timed && len(medians) >= leastEarlier {
			changes = append(changes, latencyChange(l.Call, medians, latest))
		}
	}
	return changes
}

// latencyChange takes a call's median seconds in the earlier runs, and in the newest.
func latencyChange(call string, earlier []float64, latest float64) result.Change {
	typical := earlier[typicalIndex(earlier)]
	slower := latest > slowerFactor*typical && latest-typical > slowerSeconds
	if slower && standsOut(earlier, latest) {
		return compare.LatencyChange(result.Worse, call, typical, latest, typicalRun)
	}
	c := compare.LatencyChange(result.Same, call, typical, latest, typicalRun)
	if slower {
		return withinVariation(c, &c.Finding, len(earlier))
	}
	return c
}
