package checks

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

const (
	// unitFactor is under the least step between two units, from a ratio to percent.
	unitFactor = 50
	// strangeValues are too many to all be peaks that came and went between the host's polls.
	strangeValues = 2
	// These collections are too many to have all come in the moment when memory and utilization disagree.
	// That is longer before a worker's first kernel than after its memory is freed.
	sureOfMemory, sureOfBusy = 2, 3
	// sameScale is how far from 1 a factor may be by noise.
	sameScale = 0.02
	// longestDelay and delayStep are for finding how late a stale figure is.
	longestDelay, delayStep = record.Millis(120_000), record.Millis(1000)
)

const checkUnit = "Check the metric and its unit in the scenario. "

// misread completes "The figure ..." if it does follow the load, but in the wrong scale or under the wrong GPU.
// Where the agent's pace excuses the levels that it missed, that takes values that the GPU never had.
func (r *deviceReporter) misread(f *deviceFigure, direct comparison) (fault, next string) {
	tally := direct.tally(f.levels())
	if tally.follows() || tally.seenCount() == tally.levels {
		return "", ""
	}
	if fault := r.swapped(f, direct.pace, tally.fails()); fault != "" {
		return fault, "Check how it maps indexes to UUIDs. " + blameAgent
	}
	if fault := misscaled(f, direct, tally.fails()); fault != "" {
		return fault, checkUnit + blameAgent
	}
	return "", ""
}

func (r *deviceReporter) swapped(f *deviceFigure, p pace, failed bool) string {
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
		if other == f || !follows(&f.track, other.truth) || follows(&f.track, f.truth) {
			continue
		}
		// A slow agent can follow one of two GPUs with the same load, and just miss a level of the other.
		if failed || anyUnlike(other.levels(), f.levels()) {
			return "is swapped with another GPU's: it follows " + other.truth.name()
		}
	}
	return ""
}

// anyUnlike reports whether one of some levels is like none of the others.
func anyUnlike(levels, others []level) bool {
	return slices.ContainsFunc(levels, func(l level) bool {
		return !slices.ContainsFunc(others, func(other level) bool { return !l.differsFrom(other) })
	})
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
	if low.length() < direct.pace.lag() && atLow.value <= atHigh.value {
		atLow.value = f.track.least() // it may not have come down by the end of so short a level
	}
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
	if !tally.follows() || !failed && lagExplains(f, fitted, factor) {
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

// lagExplains reports whether the values that fit a line may be true ones that came late. A slow agent shows
// in a rest what it read as the workers ended, and in a load what it read as they started, and any line fits
// two points. So only values count that the GPU had at no time.
func lagExplains(f *deviceFigure, fitted comparison, factor float64) bool {
	most := f.mostTrue()
	strange := distinctReadings(fitted.sightings(f.levels()), func(s sighting) bool {
		neverHad := s.shown.value > most || s.shown.value > 0 && s.shown.value < f.quantity.grain()
		return s.outcome == levelSeen && neverHad
	})
	if math.Abs(factor) >= unitFactor || math.Abs(factor) <= 1.0/unitFactor {
		return len(strange) == 0
	}
	return len(strange) < strangeValues
}

// overstated finds used memory that is more than the GPU had at any time, which no delay explains.
func overstated(f *deviceFigure, direct comparison) (last sighting, found bool) {
	most := f.mostTrue()
	strange := distinctReadings(direct.sightings(f.levels()), func(s sighting) bool {
		return s.outcome == levelMissed && s.shown.value > most
	})
	if f.quantity != usedMemory || len(strange) < strangeValues {
		return sighting{}, false
	}
	return strange[len(strange)-1], true
}

// distinctReadings gives the sightings that match. A reading that stood through several levels counts once.
func distinctReadings(sightings []sighting, matches func(sighting) bool) (distinct []sighting) {
	for _, s := range sightings {
		known := slices.ContainsFunc(distinct, func(other sighting) bool { return other.shown == s.shown })
		if matches(s) && !known {
			distinct = append(distinct, s)
		}
	}
	return distinct
}

// leftBehind finds a figure that never moved, though the GPU's other figure shows that the agent
// collected well inside levels that this one missed. It gives the last of them.
func (r *deviceReporter) leftBehind(f *deviceFigure, direct comparison) (last sighting, found bool) {
	figures := r.figures()
	at := slices.IndexFunc(figures, func(other *deviceFigure) bool { return other != f && other.truth == f.truth })
	if at < 0 || len(f.track.steps) != 1 || math.IsNaN(f.track.latest()) {
		return sighting{}, false
	}
	other := figures[at]
	own := direct.sightings(f.levels())
	collections := 0
	for _, s := range other.compare(direct.pace).sightings(other.levels()) {
		moved := s.shown.from
		if s.outcome != levelSeen || moved < s.from+direct.pace.reading+collectionSlack || moved > s.to {
			continue
		}
		then := slices.IndexFunc(own, func(o sighting) bool { return o.from <= moved && moved <= o.to })
		if then >= 0 && own[then].outcome != levelSeen {
			last = own[then]
			collections++
		}
	}
	if f.quantity == usedMemory {
		return last, collections >= sureOfMemory
	}
	return last, collections >= sureOfBusy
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
