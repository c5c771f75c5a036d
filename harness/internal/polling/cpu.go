package polling

import (
	"slices"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

const (
	// mostUses covers three polls a minute apart, at ten samples a second.
	mostUses = 2048
	// burstFactor times the median use of CPU is a burst.
	burstFactor = 4
	// burstShare of an agent's CPU time must be in bursts. Otherwise it may be polling between them.
	burstShare = 0.8
	// fewestGaps between bursts, and evenShare of them all, must be one period, so that chance spikes give none.
	fewestGaps = 2
	evenShare  = 0.75
	// jitterParts: a gap within one such part of the period, and a sample, is that period.
	jitterParts = 10
)

// CPU finds the period of an agent from when it uses the processor.
type CPU struct{ uses []use }

type use struct {
	at   record.Millis
	used time.Duration
}

// Add takes the CPU time that the agent has used since the sample before.
func (c *CPU) Add(at record.Millis, used time.Duration) {
	if len(c.uses) == mostUses {
		c.uses = slices.Delete(c.uses, 0, mostUses/4)
	}
	c.uses = append(c.uses, use{at, used})
}

// Period is zero unless the agent works in even bursts, which the samples can tell apart.
func (c *CPU) Period(sample record.Millis) record.Millis {
	bursts, dominant := c.bursts()
	period := periodOf(bursts.polls())
	if !dominant || !resolved(period, sample) {
		return 0
	}
	jitter := period/jitterParts + sample
	var even, uneven float64
	// The gaps within one burst are of neither kind.
	for _, gap := range gapsOf(bursts.times) {
		switch {
		case gap <= 2*sample:
		case max(gap-period, period-gap) <= jitter:
			even++
		default:
			uneven++
		}
	}
	if even < fewestGaps || even < evenShare*(even+uneven) {
		return 0
	}
	return period
}

// bursts also reports whether they hold most of the CPU time. A burst at the very start is the program loading.
func (c *CPU) bursts() (bursts cadence, dominant bool) {
	if len(c.uses) == 0 {
		return bursts, false
	}
	amounts := make([]time.Duration, len(c.uses))
	for i, u := range c.uses {
		amounts[i] = u.used
	}
	slices.Sort(amounts)
	quiet := burstFactor * amounts[len(amounts)/2]
	loaded := slices.IndexFunc(c.uses, func(u use) bool { return u.used <= quiet })
	var total, inBursts time.Duration
	for _, u := range c.uses[loaded:] {
		total += u.used
		if u.used > quiet {
			inBursts += u.used
			bursts.add(u.at)
		}
	}
	return bursts, float64(inBursts) >= burstShare*float64(total)
}

// resolved reports whether a period is long enough to be told from that of the samples.
func resolved(period, sample record.Millis) bool { return 2*period > 3*sample }
