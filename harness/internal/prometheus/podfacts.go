package prometheus

import (
	"slices"
	"sort"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
	"github.com/gpusoak/gpusoak/harness/internal/series"
)

// lookback is how long Prometheus goes on giving the last value of a series that has ended.
const lookback = 5 * time.Minute

// podFacts is what Kubernetes says of a container, or of a whole pod. Times are in seconds since 1970.
type podFacts struct {
	where container
	// isOwn is set if the series are of the container itself, and isLimited if they also must stay under its limit.
	isOwn, isLimited bool
	// peak is the highest value of the series in bytes, or infinite if they may be in another unit.
	peak float64
	// summed is set if the query adds up the container's lives.
	summed bool
	// limit is in bytes, or zero. It has held since limitSince.
	limit, limitSince float64
	// hasLives is set when each life has a series of its own, so that the reader finds the restarts.
	hasLives bool
	// restartsKnown is set when restarts has all that there were, or hasLives is set.
	restartsKnown bool
	restarts      []float64
	// kills are the restarts that followed a kill for lack of memory.
	kills []float64
	// loopRestarts are those of the window's last hour, if they are so many as to be a crash loop.
	loopRestarts int
	// slack is how far a restart's time may be from the fall that it causes, as they come from different scrapes.
	slack time.Duration
}

func hourIn(s series.Series, seconds float64) float64 {
	return (seconds - float64(s.Start.Unix())) / 3600
}

// apply gives a series its limit and its restarts.
func (f *podFacts) apply(s *series.Series, notes *text.Notes) {
	f.applyRestarts(s)
	if s.Metric != catalog.Memory {
		return
	}
	if s.Limit == 0 && f.limit > 0 {
		since := max(0, hourIn(*s, f.limitSince))
		if f.staysOverLimit(*s, since) {
			notes.Add("%s stays over its last known limit, which no container can, so that was not used: "+
				"the limit was lifted, or the query counts the memory twice", s.Subject)
		} else {
			s.Limit = f.limit
			s.LimitSince = since
		}
	}
	if f.summed {
		flattenOverlaps(s)
	}
}

// isOver reports a level that the kernel would not have allowed.
func isOver(level, limit float64) bool {
	const rounding = 1.02
	return limit > 0 && level > rounding*limit
}

// staysOverLimit reports a series that is over the limit, after an hour, for longer than two lives can overlap.
func (f *podFacts) staysOverLimit(s series.Series, since float64) bool {
	from := since
	wasOver := false
	for i, hour := range s.Hours {
		over := hour >= since && isOver(s.Values[i], f.limit)
		if over && !wasOver {
			from = hour
		}
		if over && hour-from > f.slack.Hours() {
			return true
		}
		wasOver = over
	}
	return false
}

// flattenOverlaps takes out what a sum counts twice, while the series of a life lingers beside that of the next.
// The subject keeps the level that it had before.
func flattenOverlaps(s *series.Series) {
	for i := 1; i < len(s.Values); i++ {
		hour := s.Hours[i]
		next := sort.Search(len(s.Restarts), func(r int) bool { return s.Restarts[r] > hour })
		lingers := next < len(s.Restarts) && s.Restarts[next]-hour < (lookback+time.Second).Hours()
		if lingers || hour >= s.LimitSince && isOver(s.Values[i], s.Limit) {
			s.Values[i] = min(s.Values[i], s.Values[i-1])
		}
	}
}

func (f *podFacts) applyRestarts(s *series.Series) {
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

// Deaths is what Kubernetes says of how a subject ended.
type Deaths struct {
	// Kills are the times, in order, at which it was killed for lack of memory.
	Kills []time.Time
	// LoopRestarts are those of the last hour, if it is in a crash loop.
	LoopRestarts int
}

func (f *podFacts) deaths() Deaths {
	d := Deaths{LoopRestarts: f.loopRestarts}
	for _, seconds := range slices.Sorted(slices.Values(f.kills)) {
		d.Kills = append(d.Kills, time.Unix(int64(seconds), 0).UTC())
	}
	return d
}
