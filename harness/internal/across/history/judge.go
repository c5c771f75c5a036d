package history

import (
	"fmt"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/across/compare"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

// A call's median must slow by both of these, as well as beyond its scatter.
// They are what driver-health takes for rising latency within one run.
const (
	slowerFactor  = 3
	slowerSeconds = 0.002
)

const typicalRun = "a typical earlier run"

func judge(earlier []run, newest *result.Result) []result.Change {
	var changes []result.Change
	for i := range newest.Findings {
		now := compare.Reading{Finding: &newest.Findings[i], In: newest}
		var past []compare.Reading
		for _, r := range earlier {
			if old := r.pairs[i].Old; old != nil {
				past = append(past, compare.Reading{Finding: old, In: r.Result})
			}
		}
		changes = slices.Concat(changes, []result.Change{shift(past, now)}, rate(past, now), level(past, now))
	}
	// Only against the run before, or an agent that was retired would be missed for two weeks.
	for _, gone := range earlier[len(earlier)-1].pairs[len(newest.Findings):] {
		changes = append(changes, compare.Shift(gone, "the run before"))
	}
	return append(changes, latencies(earlier, newest)...)
}

func keep(readings []compare.Reading, wanted func(*result.Finding) bool) []compare.Reading {
	return slices.DeleteFunc(slices.Clone(readings), func(r compare.Reading) bool { return !wanted(r.Finding) })
}

func figures(readings []compare.Reading, of func(*result.Finding) float64) []float64 {
	values := make([]float64, len(readings))
	for i, r := range readings {
		values[i] = of(r.Finding)
	}
	return values
}

// shift holds a verdict against the last one that was settled. A failure stays
// new while most runs passed, so that it is not missed for being a night old.
func shift(past []compare.Reading, now compare.Reading) result.Change {
	with := func(v result.Verdict) []compare.Reading {
		return keep(past, func(f *result.Finding) bool { return f.Verdict == v })
	}
	passed, failed := with(result.Pass), with(result.Fail)
	like := keep(past, func(f *result.Finding) bool { return f.Verdict != result.Inconclusive })
	switch {
	case len(past) == 0:
		return compare.Shift(result.Pair{New: now.Finding}, "the earlier runs")
	case len(like) == 0:
		like = past
	case now.Verdict != result.Pass && len(passed) > len(failed):
		like = passed
	}
	old := like[len(like)-1].Finding
	where := fmt.Sprintf("%d of the %d runs before", len(with(old.Verdict)), len(past))
	if len(past) == 1 {
		where = "the run before"
	}
	return compare.Shift(result.Pair{Old: old, New: now.Finding}, where)
}

// excuse takes back a change for the worse that the scatter between runs explains.
func excuse(c result.Change, about *result.Finding, runs int) result.Change {
	if runs >= settledRuns {
		return compare.Say(result.Noted, c.Check, about, c.Summary+" Earlier runs scatter too widely for that to count.")
	}
	c = compare.Say(result.Unsettled, c.Check, about, c.Summary+" "+words.Count(runs, "earlier run")+" are too few to tell that from their scatter.")
	c.Next = "Add more runs."
	return c
}

// rate is for a leak that was there before. Growth that passes is within its
// budget or its noise, however it compares.
func rate(past []compare.Reading, now compare.Reading) []result.Change {
	leaking := func(f *result.Finding) bool { return compare.Measured(f) && f.Verdict == result.Fail }
	if past = keep(past, leaking); len(past) == 0 || !leaking(now.Finding) {
		return nil
	}
	measures := []func(*result.Finding) float64{func(f *result.Finding) float64 { return f.PerHour.Value }}
	if len(keep(past, func(f *result.Finding) bool { return compare.SameEvent(f, now.Finding) })) == len(past) {
		measures = append(measures, func(f *result.Finding) float64 { return f.Trigger.PerEvent.Value })
	}
	var c result.Change
	for _, of := range measures {
		values := figures(past, of)
		faster, text := compare.Faster(past[typical(values)], now, typicalRun)
		c = compare.Say(result.Same, compare.RateCheck, now.Finding, text)
		if faster && standsOut(values, of(now.Finding)) {
			c = compare.Say(result.Worse, compare.RateCheck, now.Finding, text)
			c.Next = now.Next
			break
		}
		if faster {
			c = excuse(c, now.Finding, len(past))
		}
	}
	return []result.Change{c}
}

func level(past []compare.Reading, now compare.Reading) []result.Change {
	if past = keep(past, compare.Footprint); len(past) == 0 || !compare.Footprint(now.Finding) {
		return nil
	}
	values := figures(past, func(f *result.Finding) float64 { return f.Level })
	usual := past[typical(values)]
	c := compare.Level(usual, now, typicalRun)
	switch {
	case c.Direction == result.Worse && !standsOut(values, now.Level):
		c.Next = ""
		c = excuse(c, now.Finding, len(past))
	case c.Direction == result.Better && usual.Level-now.Level <= reach(values):
		c.Direction = result.Same
	}
	c.Details = []string{fmt.Sprintf("Earlier runs held %s to %s, so it takes over %s to count as a rise.",
		words.Bytes(slices.Min(values)), words.Bytes(slices.Max(values)), words.Bytes(usual.Level+max(reach(values), compare.LevelMargin(usual.Level))))}
	return []result.Change{c}
}

func latencies(earlier []run, newest *result.Result) []result.Change {
	if newest.Driver == nil {
		return nil
	}
	var changes []result.Change
	for _, l := range newest.Driver.Latency {
		var values []float64
		for _, r := range earlier {
			if median, timed := compare.Median(r.Result, l.Call); timed {
				values = append(values, median)
			}
		}
		now, timed := compare.Median(newest, l.Call)
		if !timed || len(values) < leastEarlier {
			continue
		}
		usual := values[typical(values)]
		c := compare.Latency(result.Same, l.Call, usual, now, typicalRun)
		switch {
		case now <= slowerFactor*usual || now-usual <= slowerSeconds:
		case standsOut(values, now):
			c = compare.Latency(result.Worse, l.Call, usual, now, typicalRun)
		default:
			c = excuse(c, &c.Finding, len(values))
		}
		changes = append(changes, c)
	}
	return changes
}
