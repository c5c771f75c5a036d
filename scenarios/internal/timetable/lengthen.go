package timetable

import (
	"math"
	"time"
)

const (
	// longestRest spans Go's forced garbage collection, every two minutes, so
	// that a Go agent reaches its floor in each rest.
	longestRest = 150 * time.Second

	// Caches fill for longer in a long run, but a warm-up is time not judged.
	warmupDivisor = 10
	longestWarmup = time.Hour

	// Beyond longestPhase, another repeat says more than a longer phase does.
	longestPhase = 5 * time.Minute
)

func (t Timetable) lengthen(total time.Duration) Timetable {
	growth := float64(total) / float64(t.Length())
	t.Rest = max(t.Rest, min(scale(t.Rest, growth), longestRest))

	role := t.mainRole()
	if warmup, _ := t.sum(Warmup); warmup > 0 && role != Warmup {
		// At most half of the time to hand out, so that a slightly longer run
		// is not all warm-up.
		target := min(total/warmupDivisor, longestWarmup, warmup+(total-t.Length())/2)
		t.stretch(Warmup, float64(target)/float64(warmup))
	}
	if role == Repeated && t.Repeat > 1 {
		t.Repeat = t.repeatsFor(total, growth)
	}

	length, _ := t.sum(role)
	runs := t.runs(Phase{Role: role})
	t.stretch(role, 1+float64((total-t.Length())/runs)/float64(length))
	t.settle(total)
	return t
}

// repeatsFor shares the growth evenly between the number of repeats and the
// length of their phases, until the longest phase reaches longestPhase.
func (t Timetable) repeatsFor(total time.Duration, growth float64) int {
	factor := min(math.Sqrt(growth), float64(longestPhase)/float64(t.longest(Repeated).Length))
	length, count := t.sum(Repeated)
	cycle := max(length, scale(length, factor)) + t.Rest*time.Duration(count)
	least := t.Repeat
	t.Repeat = 0
	return max(least, int(min((total-t.Length())/cycle, MostRepeats)))
}

// stretch scales the phases of a role, and shortens none.
func (t Timetable) stretch(role Role, factor float64) {
	for i, phase := range t.Phases {
		if phase.Role == role {
			t.Phases[i].Length = max(phase.Length, scale(phase.Length, factor))
		}
	}
}
