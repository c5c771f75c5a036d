package samples

import (
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/series"
)

const (
	// holeSteps is the least wait between two samples, in the log's usual steps, that is a hole and not a slow loop.
	holeSteps = 10
	// stepsPerHole is the fewest steps for each hole in a log that has a pace. With
	// fewer, it is listings that someone took now and then, and nothing is missing.
	stepsPerHole = 10
)

// gapCounts counts the cells of a track that have no value.
type gapCounts struct {
	// unread are those that do not show the subject to be absent, and absent are those that may.
	unread, absent int
}

// AddGap counts a cell with no value. In a table with a column for each subject, it may be
// absent: another subject has a value in that row, so this one may not have existed,
// or may be sampled at other times.
func (t *Track) AddGap(absent bool) {
	if absent {
		t.gaps.absent++
	} else {
		t.gaps.unread++
	}
}

// emptyShare is the share of the chain's cells that lack a value which they should have.
func (lives chain) emptyShare() float64 {
	var values, unread, absent int
	for _, t := range lives {
		values += len(t.samples)
		unread += t.gaps.unread
		absent += t.gaps.absent
	}
	return float64(unread) / float64(values+unread+absent)
}

// holeShare is the share of a series' time that lies in holes in its usual pace.
// The time from the end of one life to the start of the next is left out.
func holeShare(s series.Series) float64 {
	steps := make([]float64, 0, len(s.Hours))
	for i := 1; i < len(s.Hours); i++ {
		if _, restarted := slices.BinarySearch(s.Restarts, s.Hours[i]); !restarted {
			steps = append(steps, s.Hours[i]-s.Hours[i-1])
		}
	}
	if len(steps) < stepsPerHole {
		return 0
	}
	slices.Sort(steps)
	usual := steps[len(steps)/2]
	var total, inHoles float64
	holes := 0
	for _, step := range steps {
		total += step
		if step > holeSteps*usual {
			inHoles += step
			holes++
		}
	}
	if holes == 0 || holes*stepsPerHole > len(steps) {
		return 0
	}
	return inHoles / total
}
