package schedule

import "time"

const (
	// shortestPhase is the shortest phase or rest: four samples at the fastest
	// rate that fitting sets, and time for an ended worker to leave the driver.
	shortestPhase = 500 * time.Millisecond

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
func (s Schedule) Least() time.Duration {
	s = s.limitOpenPhases(0)
	s.Repeat = min(s.Repeat, leastRepeats)
	return s.shrunk(0, bounds{}).Length()
}

// bounds limit the factor of the phases that run one time.
type bounds struct {
	leastOnce  float64
	mostWarmup float64 // keeps its share of the run when repeats are dropped
}

func (s Schedule) shorten(total time.Duration) Schedule {
	limits := bounds{mostWarmup: 1}
	if s.mainRole() == Repeated {
		limits.mostWarmup = float64(total) / float64(s.Length())
		if once, _ := s.sum(Once); once > 0 {
			kept := min(onceShare*float64(total), float64(total-s.Least()))
			limits.leastOnce = min(1, kept/float64(once))
		}
	}
	s.Repeat = s.repeatsWithin(total, limits)

	// Phases stop shrinking at their floors, so the length is not linear in the factor: bisect.
	low, high := 0.0, 1.0
	for range 60 {
		if middle := (low + high) / 2; s.shrunk(middle, limits).Length() <= total {
			low = middle
		} else {
			high = middle
		}
	}
	fitted := s.shrunk(low, limits)
	fitted.absorbRemainder(total)
	return fitted
}

// repeatsWithin is the most repeats that fit at factorBeforeDropping.
func (s Schedule) repeatsWithin(total time.Duration, limits bounds) int {
	halved := s.shrunk(factorBeforeDropping, limits)
	length, count := halved.sum(Repeated)
	if count == 0 {
		return s.Repeat
	}
	halved.Repeat = 0
	cycle := length + halved.Rest*time.Duration(count)
	fitting := int((total - halved.Length()) / cycle)
	return min(s.Repeat, max(fitting, leastRepeats))
}

// shrunk scales phases and rests by factor, down to their floors.
func (s Schedule) shrunk(factor float64, limits bounds) Schedule {
	s = s.clone()
	s.Rest = shrink(s.Rest, factor)
	factors := [...]float64{
		Repeated: factor,
		Warmup:   min(factor, limits.mostWarmup),
		Once:     max(factor, limits.leastOnce),
	}
	for i, phase := range s.Phases {
		s.Phases[i].Length = shrink(phase.Length, factors[phase.Role])
	}
	return s
}

func shrink(length time.Duration, factor float64) time.Duration {
	return max(scale(length, factor), min(length, shortestPhase))
}
