package checks

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

const (
	// unitFactor is under the least step between two units, from a ratio to percent. No late figure is off by as much.
	unitFactor = 50
	// sameScale is how far from 1 a factor may be by noise.
	sameScale = 0.02
	// longestDelay and delayStep are for finding how late a stale figure is.
	longestDelay, delayStep = record.Millis(120_000), record.Millis(1000)
)

// misread completes "The figure ..." if it does follow the load, but in the wrong scale or
// under the wrong GPU. That is a fault even where the agent's pace would excuse the levels that it missed.
func (r *deviceReporter) misread(f *deviceFigure, direct comparison) (fault, next string) {
	tally := direct.tally(f.levels())
	if tally.follows() || tally.seenCount() == tally.levels {
		return "", ""
	}
	if fault := r.swapped(f, direct.pace); fault != "" {
		return fault, "Check how it maps indexes to UUIDs. " + blameAgent
	}
	if fault := misscaled(f, direct, tally.fails()); fault != "" {
		return fault, "Check the metric and its unit in the scenario. " + blameAgent
	}
	return "", ""
}

func (r *deviceReporter) swapped(f *deviceFigure, p pace) string {
	follows := func(t *track, truth *gpuTruth) bool {
		tally := bestComparison(t, truth, f.quantity, p).tally(truth.of[f.quantity].levels)
		return tally.follows()
	}
	others := r.sources[f.quantity].others
	for _, name := range slices.Sorted(maps.Keys(others)) {
		if follows(others[name], f.truth) {
			return fmt.Sprintf("is swapped with another GPU's: the load shows under %q, which is not in the run", name)
		}
	}
	for _, other := range r.sources[f.quantity].figures {
		if other != f && follows(&f.track, other.truth) && !follows(&f.track, f.truth) {
			return "is swapped with another GPU's: it follows " + other.truth.name()
		}
	}
	return ""
}

// misscaled draws a line through the figure's values at the lowest and highest levels, and tries it on all.
func misscaled(f *deviceFigure, direct comparison, failed bool) string {
	levels := slices.DeleteFunc(slices.Clone(f.levels()), func(l level) bool {
		return math.IsNaN(f.track.at(l.to).value)
	})
	if len(levels) == 0 {
		return ""
	}
	// Of levels that are alike, the longest is likeliest to have been caught up with.
	slices.SortStableFunc(levels, longestFirst)
	like := func(wanted level) level {
		return levels[slices.IndexFunc(levels, func(l level) bool { return l == wanted || wanted.admits(l.mean) })]
	}
	low := like(slices.MinFunc(levels, lowestFirst))
	high := like(slices.MaxFunc(levels, lowestFirst))
	atLow, atHigh := f.track.at(low.to), f.track.at(high.to)
	if !low.differsFrom(high) || atLow.value == atHigh.value {
		return ""
	}
	factor := (atHigh.value - atLow.value) / (high.mean - low.mean)
	// A figure that is a whole phase late falls too, but to the true idle value, which free memory does not.
	if factor < 0 && (f.quantity == deviceBusy || atHigh.value <= low.high+mostReserved) {
		return ""
	}
	fitted := direct
	fitted.scale = 1 / factor
	fitted.offset = atLow.value/factor - low.mean
	if f.quantity == deviceBusy && math.Abs(fitted.offset) > deviceBusySlack {
		return "" // no unit of utilization moves its zero, but a line through two noisy values does
	}
	tally := fitted.tally(f.levels())

	// One load could have been caught by a slow agent half-way up, and any line fits two points.
	loadsSeen := 0
	for _, s := range fitted.sightings(f.levels()) {
		if s.outcome == levelSeen && s.differsFrom(low) {
			loadsSeen++
		}
	}
	otherUnit := math.Abs(factor) >= unitFactor || math.Abs(factor) <= 1.0/unitFactor
	if !tally.follows() || !failed && !otherUnit && loadsSeen < 2 {
		return ""
	}
	example := f.beside(sighting{level: high, shown: atHigh})
	switch {
	case factor < 0:
		return "falls as the true one rises: " + example
	case math.Abs(factor-1) <= sameScale:
		return "is off by a constant that is not the driver's reserved memory: " + example
	}
	return fmt.Sprintf("has the wrong unit or scale, moving %.4g times as much as the true one: %s", factor, example)
}

// describeWrong completes "The figure ..." for a level that it should have shown.
func describeWrong(f *deviceFigure, direct comparison, wrong sighting) string {
	stuck := wrong.shown
	truth := fmt.Sprintf("NVML gave %s for %s %s",
		f.quantity.format(wrong.mean), duration(wrong.length()), wrong.during())
	stayed := f.track.at(f.track.until).from == stuck.from
	switch {
	case stayed && stuck.value == 0:
		return fmt.Sprintf("is stuck at zero from %s into the run, while %s", duration(stuck.from), truth)
	case stayed:
		return fmt.Sprintf("is frozen at %s from %s into the run, while %s",
			f.quantity.format(stuck.value), duration(stuck.from), truth)
	}
	if delay := delayOf(f, direct); delay > 0 {
		return fmt.Sprintf("is stale, following the true one about %s late: %s", duration(delay), f.beside(wrong))
	}
	switch {
	case stuck.value == 0:
		return fmt.Sprintf("is zero %s into the run, while %s", duration(wrong.to), truth)
	case stuck.from < wrong.from-direct.pace.lag():
		return fmt.Sprintf("is frozen at %s for a time, from %s into the run, while %s",
			f.quantity.format(stuck.value), duration(stuck.from), truth)
	}
	return fmt.Sprintf("is wrong: %s, %s into the run", f.beside(wrong), duration(wrong.to))
}

// delayOf gives the least delay that would make the figure right, or zero.
func delayOf(f *deviceFigure, direct comparison) record.Millis {
	for delay := delayStep; delay <= longestDelay; delay += delayStep {
		shifted := f.track.earlier(delay)
		known := slices.DeleteFunc(slices.Clone(f.levels()), func(l level) bool { return l.to > shifted.until })
		prompt := pace{interval: min(direct.pace.interval, delayStep), reading: direct.pace.reading}
		tally := bestComparison(shifted, f.truth, f.quantity, prompt).tally(known)
		if tally.follows() && tally.wrong == 0 {
			return delay + prompt.lag()
		}
	}
	return 0
}
