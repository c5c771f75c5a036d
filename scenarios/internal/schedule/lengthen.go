package schedule

import (
	"math"
	"time"
)

const (
	// longestRest spans Go's forced garbage collection, every two minutes, so
	// that a Go agent reaches its floor in each rest.
	longestRest = 150 * time.Second

	// The warm-up grows to a tenth of the run, and to at most an hour: caches
	// fill for longer in a long run, but a warm-up is not judged.
	warmupDivisor = 10
	longestWarmup = time.Hour

	// Beyond longestPhase, another repeat says more than a longer phase does.
	longestPhase = 5 * time.Minute
)

func (s Schedule) lengthen(total time.Duration) Schedule {
	growth := float64(total) / float64(s.Length())
	s.Rest = max(s.Rest, min(scale(s.Rest, growth), longestRest))

	role := s.mainRole()
	if warmup, _ := s.sum(Warmup); warmup > 0 && role != Warmup {
		// At most half of the time to hand out, so that a slightly longer run
		// is not all warm-up.
		target := min(total/warmupDivisor, longestWarmup, warmup+(total-s.Length())/2)
		s.stretch(Warmup, float64(target)/float64(warmup))
	}
	if role == Repeated && s.Repeat > 1 {
		s.Repeat = s.repeatsFor(total, growth)
	}

	length, _ := s.sum(role)
	runs := s.runs(Phase{Role: role})
	extraPerRun := (total - s.Length()) / runs
	s.stretch(role, 1+float64(extraPerRun)/float64(length))
	s.absorbRemainder(total)
	return s
}

// repeatsFor shares the growth evenly between the number of repeats and the
// length of their phases, until the longest phase reaches longestPhase.
func (s Schedule) repeatsFor(total time.Duration, growth float64) int {
	factor := min(math.Sqrt(growth), float64(longestPhase)/float64(s.longest(Repeated).Length))
	length, count := s.sum(Repeated)
	cycle := max(length, scale(length, factor)) + s.Rest*time.Duration(count)
	least := s.Repeat
	s.Repeat = 0
	return max(least, int(min((total-s.Length())/cycle, MostRepeats)))
}

// stretch scales the phases of a role, and shortens none.
func (s Schedule) stretch(role Role, factor float64) {
	for i, phase := range s.Phases {
		if phase.Role == role {
			s.Phases[i].Length = max(phase.Length, scale(phase.Length, factor))
		}
	}
}
