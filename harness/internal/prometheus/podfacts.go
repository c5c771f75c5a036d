package prometheus

import (
	"slices"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/series"
)

// lookback is how long Prometheus goes on giving the last value of a series that has ended.
const lookback = 5 * time.Minute

// podFacts is what Kubernetes says of a container, or of a whole pod. Times are in seconds since 1970.
type podFacts struct {
	where container
	// limit is in bytes, or zero. It has held since limitSince.
	limit, limitSince float64
	// hasLives is set when each life has a series of its own, so that the reader finds the restarts.
	hasLives bool
	// restartsKnown is set when restarts has all that there were, or hasLives is set.
	restartsKnown bool
	restarts      []float64
	// kills are the restarts that followed a kill for lack of memory.
	kills []float64
	// slack is how far a restart's time may be from the fall that it causes, as they come from different scrapes.
	slack time.Duration
}

func hourIn(s series.Series, seconds float64) float64 {
	return (seconds - float64(s.Start.Unix())) / 3600
}

// apply gives a series its limit and its restarts.
func (f *podFacts) apply(s *series.Series) {
	if s.Metric == catalog.Memory && s.Limit == 0 {
		s.Limit = f.limit
		s.LimitSince = max(0, hourIn(*s, f.limitSince))
	}
	// A GPU's series has the labels of its exporter's pod, and does not start again with that.
	if !f.restartsKnown || s.Metric == catalog.GPUMemory {
		return
	}
	s.Anonymous = false
	if f.hasLives {
		return
	}
	for _, restart := range f.restarts {
		if at, found := deepestFall(*s, hourIn(*s, restart), f.slack.Hours()); found {
			s.Restarts = append(s.Restarts, s.Hours[at])
		}
	}
	slices.Sort(s.Restarts)
	s.Restarts = slices.Compact(s.Restarts)
}

// deepestFall gives the index of the sample near an hour that is furthest below the one before it.
// If the series has a hole there, it is the first sample after that.
func deepestFall(s series.Series, hour, slack float64) (at int, found bool) {
	from, _ := slices.BinarySearch(s.Hours, hour-slack)
	at = max(from, 1)
	if at >= len(s.Hours) || hour < s.Hours[0] {
		return 0, false
	}
	for i := at + 1; i < len(s.Hours) && s.Hours[i] <= hour+slack; i++ {
		if s.Values[i-1]-s.Values[i] > s.Values[at-1]-s.Values[at] {
			at = i
		}
	}
	return at, true
}

// killsWithin gives the kills from the start of a series on.
func (f *podFacts) killsWithin(s series.Series) (kills []time.Time) {
	for _, seconds := range f.kills {
		if hourIn(s, seconds) > 0 {
			kills = append(kills, time.Unix(int64(seconds), 0).UTC())
		}
	}
	slices.SortFunc(kills, time.Time.Compare)
	return kills
}
