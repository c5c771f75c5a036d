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
	// examples are the levels at which the report sets it beside the truth.
	examples []sighting
}

func (f *deviceFigure) levels() []level { return f.truth.of[f.quantity].levels }

func (f *deviceFigure) title() string { return fmt.Sprintf("%s of %s", f.quantity, f.truth.name()) }

// mostTrue is the most that a true figure could have been at any time.
func (f *deviceFigure) mostTrue() float64 {
	polled := f.truth.of[f.quantity].polled
	most := polled.most + f.quantity.slack()
	if f.quantity == usedMemory && !f.truth.withReserved {
		// What it adds for reserved memory is in its least value too.
		most += max(0, min(f.track.least()-polled.least, f.truth.mostReserved()))
	}
	return most
}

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
		guesses = append(guesses, t.lastValue(l.to)-l.mean)
	}
	most := truth.mostReserved()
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
		if !math.IsNaN(s.shown.value) {
			f.addExample(s)
		}
	}
}

// addExample keeps one level with workers and one without: the first that was wrong, or else the first that was seen.
func (f *deviceFigure) addExample(s sighting) {
	telling := []outcome{levelMissed, levelSeen, levelWrong}
	at := slices.IndexFunc(f.examples, func(kept sighting) bool { return (kept.phase == "") == (s.phase == "") })
	if at < 0 {
		f.examples = append(f.examples, s)
	} else if slices.Index(telling, s.outcome) > slices.Index(telling, f.examples[at].outcome) {
		f.examples[at] = s
	}
}
