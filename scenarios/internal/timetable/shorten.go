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
	return t.shrunk(0, 0).Length()
}

func (t Timetable) shorten(total time.Duration) Timetable {
	onceFactor := 0.0
	if once, _ := t.sum(Once); once > 0 && t.mainRole() == Repeated {
		onceFactor = min(1, onceShare*float64(min(total, 2*(total-t.Least())))/float64(once))
	}
	t.Repeat = t.repeatsWithin(total, onceFactor)

	// The floors make the length a bent line in the factor, so search for it.
	low, high := 0.0, 1.0
	for range 60 {
		if middle := (low + high) / 2; t.shrunk(middle, onceFactor).Length() <= total {
			low = middle
		} else {
			high = middle
		}
	}
	fitted := t.shrunk(low, onceFactor)
	fitted.settle(t.mainRole(), total)
	return fitted
}

// repeatsWithin is the most repeats that fit at factorBeforeDropping.
func (t Timetable) repeatsWithin(total time.Duration, onceFactor float64) int {
	halved := t.shrunk(factorBeforeDropping, onceFactor)
	length, count := halved.sum(Repeated)
	if count == 0 {
		return t.Repeat
	}
	halved.Repeat = 0
	fitting := int((total - halved.Length()) / (length + halved.Rest*time.Duration(count)))
	return min(t.Repeat, max(fitting, leastRepeats))
}

// shrunk scales phases and rests by factor, and once phases by at least onceFactor.
func (t Timetable) shrunk(factor, onceFactor float64) Timetable {
	t = t.clone()
	t.Rest = shrink(t.Rest, factor)
	for i, phase := range t.Phases {
		if phase.Role == Once {
			t.Phases[i].Length = shrink(phase.Length, max(factor, onceFactor))
		} else {
			t.Phases[i].Length = shrink(phase.Length, factor)
		}
	}
	return t
}

func shrink(length time.Duration, factor float64) time.Duration {
	return max(scale(length, factor), min(length, leastStretch))
}
