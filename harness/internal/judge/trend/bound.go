package trend

import (
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
)

// passBound is the evidence for boundRules.
type passBound struct {
	outcome Outcome
	in      *input
	samples fit.Points
}

// allowed is the growth that the bound leaves open in a life of the mean length.
func (b passBound) allowed() float64 {
	return b.outcome.RulesOut * b.samples.Span() / float64(len(b.in.Restarts)+1)
}

// useful is the most growth that a pass may leave open: a share of the level, and no more than there is room for.
func (b passBound) useful() float64 {
	level := b.outcome.Level
	growth := uselessShare * level
	if b.in.Limit > level {
		growth = min(growth, b.in.Limit-level)
	}
	return max(growth, uselessMargins*newMargins(b.in.metric.Margins, level, b.in.Quantum).stable)
}

// excess is how many times wider the bound is than one that would be of use, over the log or by the hour.
func (b passBound) excess() (overLog, hourly float64) {
	return b.allowed() / b.useful(), b.outcome.RulesOut / max(uselessPerHour, uselessShare*b.outcome.Level)
}

// isUseless never holds under a budget, which the pass has met, and which says what is of use to its owner.
func (b passBound) isUseless() bool {
	if b.outcome.Verdict != Stable || b.in.hourlyBudget > 0 || b.in.hasEventBudget() {
		return false
	}
	overLog, hourly := b.excess()
	return overLog > 1 || hourly > 1
}

// undecided advises the length at which the noise, if it averages out as independent noise does, allows no more.
func (b passBound) undecided() Outcome {
	overLog, hourly := b.excess()
	return b.outcome.needing(b.samples.Span() * min(max(overLog*overLog, hourly, leastRerun), mostRerun))
}

// withoutFalls keeps the interval of a series that rose, and never fell, from reaching below zero.
// A fit takes uneven rises for noise, which could as well have gone the other way.
func withoutFalls(o Outcome, samples fit.Points) Outcome {
	if o.PerHour == nil || o.PerHour.Low >= 0 || o.PerHour.Value <= 0 || o.Fit == nil {
		return o
	}
	window := samples.From(min(samples.Index(o.Fit.From), samples.Len()-2))
	if !slices.IsSorted(window.Y) || window.Chord() == 0 {
		return o
	}
	rate := *o.PerHour
	rate.Low = rate.Value
	for i := 1; i < window.Len(); i++ {
		rate.Low = min(rate.Low, window.Slice(i-1, i+1).Chord())
	}
	o.PerHour = &rate
	return o
}
