package timetable

import "time"

const (
	// leastStretch is the shortest phase or rest: four samples at the fastest
	// rate that fitting sets, and time for an ended worker to leave the driver.
	leastStretch = 500 * time.Millisecond

	// leastRepeats is what naming a leak's trigger needs: one repeat to discard
	// for its first-use steps, and three to compare.
	leastRepeats = 4

	// Repeats are worth more than long phases, so none is dropped until the
	// phases would fall under half of their length.
	factorBeforeDropping = 0.5

	// onceShare is the part of a run that once phases may keep. They are as long
	// as their checks need, and have no repeats to make up for a cut.
	onceShare = 0.25
)

// Least is the shortest total that Fit accepts.
func (t Timetable) Least() time.Duration {
	t = t.limitOpenPhases(0)
	t.Repeat = min(t.Repeat, leastRepeats)
	return t.shrunk(0, bounds{}).Length()
}

// bounds limit the factor of the phases that run one time.
type bounds struct {
	leastOnce  float64
	mostWarmup float64 // keeps its share of the run when repeats are dropped
}

func (t Timetable) shorten(total time.Duration) Timetable {
	limits := bounds{mostWarmup: 1}
	if t.mainRole() == Repeated {
		limits.mostWarmup = float64(total) / float64(t.Length())
		if once, _ := t.sum(Once); once > 0 {
			limits.leastOnce = min(1, min(onceShare*float64(total), float64(total-t.Least()))/float64(once))
		}
	}
	t.Repeat = t.repeatsWithin(total, limits)

	// The floors make the length a bent line in the factor, so search for it.
	low, high := 0.0, 1.0
	for range 60 {
		if middle := (low + high) / 2; t.shrunk(middle, limits).Length() <= total {
			low = middle
		} else {
			high = middle
		}
	}
	fitted := t.shrunk(low, limits)
	fitted.settle(total)
	return fitted
}

// repeatsWithin is the most repeats that fit at factorBeforeDropping.
func (t Timetable) repeatsWithin(total time.Duration, limits bounds) int {
	halved := t.shrunk(factorBeforeDropping, limits)
	length, count := halved.sum(Repeated)
	if count == 0 {
		return t.Repeat
	}
	halved.Repeat = 0
	fitting := int((total - halved.Length()) / (length + halved.Rest*time.Duration(count)))
	return min(t.Repeat, max(fitting, leastRepeats))
}

// shrunk scales phases and rests by factor, down to their floors.
func (t Timetable) shrunk(factor float64, limits bounds) Timetable {
	t = t.clone()
	t.Rest = shrink(t.Rest, factor)
	factors := [...]float64{Repeated: factor, Warmup: min(factor, limits.mostWarmup), Once: max(factor, limits.leastOnce)}
	for i, phase := range t.Phases {
		t.Phases[i].Length = shrink(phase.Length, factors[phase.Role])
	}
	return t
}

func shrink(length time.Duration, factor float64) time.Duration {
	return max(scale(length, factor), min(length, leastStretch))
}
