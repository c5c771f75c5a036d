// Package polling works out how often an agent looks at the GPU, and whether its
// page follows the load. A run uses it to fit the load to the agent, and the judge
// to count what the agent saw. It has no clock and does no I/O.
package polling

import (
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

const (
	// Slow is the shortest period that counts as slow. An agent that polls once a
	// second stays under it on a busy node too.
	Slow = record.Millis(2500)

	// mostTimes bounds what a cadence remembers, and so lets it follow a period that changes.
	mostTimes = 64
	// burstParts: signs within one such part of the usual gap are of one poll, caught under way.
	burstParts = 4
	// nearShortest is how much longer than the shortest gap one may be, and still span a single period.
	nearShortest = 1.5
)

// cadence has the times at which an agent showed that it had polled.
type cadence struct{ times []record.Millis }

func (c *cadence) add(at record.Millis) {
	if len(c.times) == mostTimes {
		c.times = slices.Delete(c.times, 0, 1)
	}
	c.times = append(c.times, at)
}

// polls gives the start of each burst of times. A burst lasts no longer than the usual gap.
func (c *cadence) polls() []record.Millis {
	usual := usualGap(gapsOf(c.times))
	var starts []record.Millis
	for i, at := range c.times {
		if i == 0 || at-c.times[i-1] > usual/burstParts || at-starts[len(starts)-1] > usual {
			starts = append(starts, at)
		}
	}
	return starts
}

// periodOf is zero for fewer than two polls. A poll that found nothing new does
// not show, so the longer gaps span several periods, and are left out.
func periodOf(polls []record.Millis) record.Millis {
	gaps := gapsOf(polls)
	if len(gaps) == 0 {
		return 0
	}
	single, _ := slices.BinarySearch(gaps, record.Millis(nearShortest*float64(gaps[0]))+1)
	return gaps[single/2]
}

// gapsOf gives the gaps between times, the shortest first.
func gapsOf(times []record.Millis) []record.Millis {
	var gaps []record.Millis
	for i := 1; i < len(times); i++ {
		gaps = append(gaps, times[i]-times[i-1])
	}
	slices.Sort(gaps)
	return gaps
}

// usualGap is the median of sorted gaps, with each weighed by its length.
func usualGap(gaps []record.Millis) record.Millis {
	var total, sum record.Millis
	for _, gap := range gaps {
		total += gap
	}
	for _, gap := range gaps {
		sum += gap
		if 2*sum >= total {
			return gap
		}
	}
	return 0
}
