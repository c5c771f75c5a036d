package polling

import (
	"slices"
	"time"
)

const (
	// startUpParts leaves out the first of so many parts of the time since a total first rose.
	startUpParts = 4
	// A pace is settled once it has been seen for so long, and for so many periods.
	settledSpan    = 3 * time.Second
	settledPeriods = 2
)

// Paces measures how fast running totals rise, by name. They rise in bursts, one for each poll,
// so a pace is taken from the start of one burst to the start of another.
type Paces map[string][]rise

// rise is a reading at which a total had changed.
type rise struct {
	at    time.Duration
	total int64
}

// Add takes a reading of the totals. Readings must come much more often than the bursts that they are to time.
func (p Paces) Add(at time.Duration, totals map[string]int64) {
	for name, total := range totals {
		rises := p[name]
		if total > 0 && (len(rises) == 0 || total > rises[len(rises)-1].total) {
			p[name] = append(rises, rise{at, total})
		}
	}
}

// Only has the paces of one name.
func (p Paces) Only(name string) Paces { return Paces{name: p[name]} }

// Settled reports whether any total has kept a pace for long enough to give it.
func (p Paces) Settled(now time.Duration) bool {
	for _, rises := range p {
		starts := burstStarts(rises, now)
		if len(starts) > settledPeriods && starts[len(starts)-1].at-starts[0].at >= settledSpan {
			return true
		}
	}
	return false
}

// Rates gives the rise in a second of each total that has a pace.
func (p Paces) Rates(now time.Duration) map[string]float64 {
	rates := map[string]float64{}
	for name, rises := range p {
		if starts := burstStarts(rises, now); len(starts) > 1 {
			first := starts[0]
			last := starts[len(starts)-1]
			rates[name] = float64(last.total-first.total) / (last.at - first.at).Seconds()
		}
	}
	return rates
}

// burstStarts gives the time of each burst after the start-up, with the total before it.
// It is nil for a total that has stopped rising.
func burstStarts(rises []rise, now time.Duration) (starts []rise) {
	if len(rises) < 2 {
		return nil
	}
	from := rises[0].at + (now-rises[0].at)/startUpParts
	first := slices.IndexFunc(rises, func(r rise) bool { return r.at > from })
	if first < 1 {
		return nil
	}
	var longest time.Duration
	for i := first + 1; i < len(rises); i++ {
		longest = max(longest, rises[i].at-rises[i-1].at)
	}
	if now-rises[len(rises)-1].at > 2*longest {
		return nil
	}
	for i := first; i < len(rises); i++ {
		if rises[i].at-rises[i-1].at >= longest/2 {
			starts = append(starts, rise{rises[i].at, rises[i-1].total})
		}
	}
	return starts
}
