package trend

import "math"

const (
	// slowLeak, in bytes per hour, is what a pass without a budget is measured
	// against: exporters in the field have reached their limits at this rate.
	slowLeak = 0.5 * mib
	// A rerun is worth its time only at twice the length, and one run's noise
	// says little about a run over a hundred times as long.
	leastRerun = 2
	mostRerun  = 100

	creeping   = "it grows steadily, but by less than the margin"
	budgetOpen = "the run was too short, for its noise, to rule out the budget"
)

func tooFew(p points) Outcome {
	o := Outcome{Reason: "there are too few samples", Samples: p.len(), Level: p.level()}
	if p.len() > 1 {
		o.NeedHours = leastRerun * fewestPoints * p.span() / float64(p.len()-1)
	}
	return o
}

func (l *timeline) outcome(v Verdict, reason string, w *slope) Outcome {
	rate := w.interval()
	return Outcome{Verdict: v, Reason: reason, Samples: l.len(), Level: l.margins.level, PerHour: &rate, Fit: w.line(w.rate)}
}

// ceiling is the fastest growth that a window allows. A falling floor earns no
// credit, since memory given back can hide a leak, and growth of less than one
// quantum cannot show at all.
func (l *timeline) ceiling(w *slope) float64 {
	return max(w.interval().High-min(w.rate, 0), l.quantum/w.span())
}

// tightest is the late window with the lower ceiling, unless the more recent
// one grows faster than that.
func (l *timeline) tightest() (*slope, float64) {
	half, recent := l.ceiling(&l.half), l.ceiling(&l.recent)
	if recent < half || l.recent.below(half) < levelChance {
		return &l.recent, recent
	}
	return &l.half, half
}

func (l *timeline) passed(reason string) Outcome {
	w, bound := l.tightest()
	if l.budget > 0 && bound > l.budget {
		return l.undecided(budgetOpen)
	}
	o := l.outcome(Stable, reason, w)
	o.RulesOut = bound
	o.Creeping = w.below(l.quantum/w.span()) <= leakDoubt && keepsPace(w)
	if o.Creeping {
		o.Reason = creeping
	}
	o.NeedHours = l.hoursForSlowLeak(bound, l.span())
	return o
}

// hoursForSlowLeak takes a bound to shrink in proportion to the run's length.
// Independent noise would do better, but a floor's noise seldom is.
func (m margins) hoursForSlowLeak(bound, hours float64) float64 {
	if m.counted || m.budget > 0 || bound <= slowLeak {
		return 0
	}
	return hours * bound / slowLeak
}

func (l *timeline) undecided(reason string) Outcome {
	o := l.outcome(Inconclusive, reason, &l.half)
	_, o.RulesOut = l.tightest()
	o.RulesOut = max(o.RulesOut, o.PerHour.High)
	rate := max(o.PerHour.Value, 0)
	if l.budget > 0 {
		o.NeedHours = l.span() * rerunForBudget(rate, o.RulesOut, l.budget)
		return o
	}
	// Either the noise averages down to the margin, or growth at this rate
	// comes to stand clear of it.
	noise := o.RulesOut - rate
	toPass := math.Pow(noise/l.stableRate(), 2)
	toFail := (noise + l.leastRate()) / rate
	o.NeedHours = l.span() * min(max(min(toPass, toFail), leastRerun), mostRerun)
	return o
}

// rerunForBudget is how many times longer a run must be for its bound to come
// down to the budget, or, if the estimate holds up, to clear it.
func rerunForBudget(estimate, bound, budget float64) float64 {
	noise := bound - estimate
	gap := max(math.Abs(budget-estimate), budget/mostRerun)
	return max(noise/gap, leastRerun)
}

// forecast is the time from the last sample until a series that is now at this
// value reaches the limit.
func forecast(now, limit float64, rate Interval) *Interval {
	if limit <= 0 || rate.Value <= 0 {
		return nil
	}
	room := max(limit-now, 0)
	hours := Interval{Value: room / rate.Value, Low: room / rate.High, High: math.Inf(1)}
	if rate.Low > 0 {
		hours.High = room / rate.Low
	}
	return &hours
}
