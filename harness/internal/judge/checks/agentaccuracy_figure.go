package checks

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
)

const (
	// The driver reserves 480 MiB of an H100 and 615 MiB of an H200. It is taken to be at most
	// mostReserved, or mostReservedShare of a larger GPU.
	mostReserved      = 1 * catalog.GiB
	mostReservedShare = 0.01
	// mostOffsets bounds the guesses at the reserved memory that are tried.
	mostOffsets = 8
	// mostExamples bounds the phases for which a figure is shown beside the truth.
	mostExamples = 4
)

// deviceFigure is one of an agent's figures for one GPU of the run.
type deviceFigure struct {
	truth    *gpuTruth
	quantity quantity
	track    track
	lapses   lapses

	tally levelTally
	// offset is the reserved memory by which the figure differs from the host's. It is fixed once the figure follows.
	offset float64
	// examples has a level of each phase, and the first that was wrong if there is one.
	examples []sighting
}

func (f *deviceFigure) levels() []level { return f.truth.of[f.quantity].levels }

func (f *deviceFigure) title() string { return fmt.Sprintf("%s of %s", f.quantity, f.truth.name()) }

// compare holds the figure against its GPU.
func (f *deviceFigure) compare(p pace) comparison {
	if f.tally.follows() {
		return comparison{quantity: f.quantity, track: &f.track, pace: p, scale: 1, offset: f.offset}
	}
	return bestComparison(&f.track, f.truth, f.quantity, p)
}

// bestComparison finds the one constant, if any, that lets a track of memory match the most levels.
// NVML's first memory call counts what the driver reserves and its second does not, and an agent may use either.
func bestComparison(t *track, truth *gpuTruth, q quantity, p pace) comparison {
	best := comparison{quantity: q, track: t, pace: p, scale: 1}
	if q != usedMemory {
		return best
	}
	levels := truth.of[q].levels
	bestTally := best.tally(levels)
	tried := best
	for _, tried.offset = range likelyOffsets(t, truth) {
		tally := tried.tally(levels)
		if cmp.Or(bestTally.wrong-tally.wrong, tally.seenCount()-bestTally.seenCount()) > 0 {
			best, bestTally = tried, tally
		}
	}
	return best
}

// likelyOffsets sets the track's least value against the lowest level, which holds however late it is.
// Then it takes the longest levels, at whose end a figure is likeliest to have caught up.
func likelyOffsets(t *track, truth *gpuTruth) (offsets []float64) {
	levels := slices.SortedStableFunc(slices.Values(truth.of[usedMemory].levels), longestFirst)
	if len(levels) == 0 {
		return nil
	}
	guesses := []float64{t.least() - slices.MinFunc(levels, lowestFirst).mean}
	for _, l := range levels {
		guesses = append(guesses, t.at(min(l.to, t.until)).value-l.mean)
	}
	most := max(mostReserved, mostReservedShare*float64(truth.MemoryBytes))
	for _, offset := range guesses {
		reserved := offset
		if truth.withReserved {
			reserved = -offset
		}
		known := slices.ContainsFunc(offsets, func(o float64) bool { return math.Abs(o-offset) < overheadSlack/2 })
		if reserved > overheadSlack && reserved <= most && !known && len(offsets) < mostOffsets {
			offsets = append(offsets, offset)
		}
	}
	return offsets
}

// add takes the levels since the last call.
func (f *deviceFigure) add(c comparison) {
	sightings := c.sightings(f.levels())
	f.tally.add(sightings)
	f.offset = c.offset
	for _, s := range sightings {
		at := slices.IndexFunc(f.examples, func(e sighting) bool { return e.phase == s.phase })
		switch {
		case math.IsNaN(s.shown.value):
		case at < 0 && len(f.examples) < mostExamples:
			f.examples = append(f.examples, s)
		case at >= 0 && f.examples[at].outcome != levelWrong && s.outcome != levelMissed &&
			(s.outcome == levelWrong || f.examples[at].outcome == levelMissed):
			f.examples[at] = s
		}
	}
}

// during says when a level was.
func (l level) during() string {
	if l.phase == "" {
		return "with no workers"
	}
	return "in phase " + l.phase
}

// beside sets what the figure was beside the truth.
func (f *deviceFigure) beside(s sighting) string {
	return fmt.Sprintf("%s against NVML's %s %s", f.quantity.format(s.shown.value), f.quantity.format(s.mean), s.during())
}

// whyUnsettled gives a reason unless the figure has earned a pass.
func (f *deviceFigure) whyUnsettled(name string, paces *paceFinder) reason {
	truth := &f.truth.of[f.quantity]
	missed := f.tally.longestMissed
	switch {
	case f.tally.follows():
		return reason{}
	case !f.track.hasValue:
		return reason{
			fmt.Sprintf("%s never gave the %s", name, f.title()),
			"Check the preset, or the metric and its label, against the agent's page. " +
				"If it had not collected yet, run for longer.",
		}
	case truth.contradicted:
		return reason{
			fmt.Sprintf("NVML's own %s is less than the workers', so there is nothing to hold %s to", f.title(), name),
			"Run driver-check on this node.",
		}
	case f.tally.missed > 0 && math.IsNaN(missed.shown.value):
		return reason{
			fmt.Sprintf("%s gave no %s %s into the run", name, f.title(), duration(missed.to)),
			"See whether it stopped or its page failed, and run it again.",
		}
	case f.tally.missed > 0:
		enough := paces.pace().interval + collectionSlack + 2*busySettle + levelPollGap
		return reason{
			fmt.Sprintf("%s's %s missed %d of %d steady stretches of up to %s (%s); it is stuck or slow, and %s",
				name, f.title(), f.tally.missed, f.tally.levels, duration(missed.length()), f.beside(missed),
				paces.describe()),
			fmt.Sprintf("Let it collect every second and say so in accuracy's interval, "+
				"or give a phase with steady workers and an idle one %s each.", duration(enough)),
		}
	}
	return reason{
		fmt.Sprintf("the %s never held still at two different levels while %s gave it", f.title(), name),
		"Give a phase of 5 seconds or more with a steady worker at a duty of 30 or more, and an idle one, " +
			"on a GPU with no other tenant.",
	}
}
