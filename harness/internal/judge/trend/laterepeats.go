package trend

import "github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"

// lateRepeats is the evidence for repeatRules: the later half of the rounds.
type lateRepeats struct {
	*phased
	all, late fit.Rounds

	growth, hours float64 // of the late rounds together
	rise          float64 // the growth, or zero if it fell
	noise         float64 // half of the growth's 95% interval
	sureNoise     float64 // what noise adds at most, with stableChance
	margin        float64 // the rise that a pass must exclude
}

func newLateRepeats(p *phased, rounds fit.Rounds) *lateRepeats {
	late := rounds.Late()
	total := late.Total()
	r := &lateRepeats{
		phased:    p,
		all:       rounds,
		late:      late,
		growth:    total.Growth,
		hours:     total.Hours(),
		rise:      max(total.Growth, 0),
		noise:     p.quantum,
		sureNoise: p.quantum,
		margin:    max(p.stable, p.in.hourlyBudget*total.Hours()),
	}
	if len(late) > 1 {
		scatter := late.Scatter()
		r.noise += scatter.Reach()
		r.sureNoise = scatter.Quantile(stableChance)
	}
	return r
}

// grewAfterRepeats reports a run that went on for long after its repeats, and is not stable over time.
func (r *lateRepeats) grewAfterRepeats() bool {
	tail := r.samples.End() - r.lastMark().Hour()
	return r.overTime.Verdict != Stable && tail > max(r.hoursEach(), recentShare*r.samples.Span())
}

// grewInOnlyRound reports a single round that grew, or that the trend over time does not vouch for.
func (r *lateRepeats) grewInOnlyRound() bool {
	return len(r.late) == 1 && (r.rise >= r.leak || r.overTime.Verdict != Stable)
}

func (r *lateRepeats) grewWithLeakOverTime() bool {
	return r.overTime.Verdict == Leak && r.rise >= r.leak
}
func (r *lateRepeats) areLevel() bool        { return r.rise+r.sureNoise <= r.margin }
func (r *lateRepeats) grewBeyondNoise() bool { return r.rise > r.sureNoise }

// levelOverTime reports a rise across repeats in a series that is stable against time: a small
// warm-up that ended late, or rests that are too short for the heap's cycle.
func (r *lateRepeats) levelOverTime() bool {
	if r.overTime.Verdict != Stable {
		return false
	}
	return r.endedQuietly() && r.rise < blatantMargins*r.margin || r.withinSawtooth(r.rise)
}

func (r *lateRepeats) lastRate() float64  { return fit.Last(r.late.Rates()) }
func (r *lateRepeats) endedQuietly() bool { return r.lastRate()*r.hoursEach() <= r.margin/2 }

func (r *lateRepeats) asOverTime() Outcome { return r.overTime }

func (r *lateRepeats) measured() Outcome {
	o := r.fitted(r.late, fit.Around(r.growth, r.noise).Times(1/r.hours))
	o.RulesOut = max(r.rise+r.noise, r.hidden()) / r.hours
	return o
}

func (r *lateRepeats) undecided() Outcome { return r.measured().needing(r.rerunHours()) }

func (r *lateRepeats) passed() Outcome {
	o := r.measured()
	o.Creeping = r.rise > max(r.rounding(), r.noise) && len(r.late) > 1 && recurs(r.all.Rates())
	return o.needing(r.in.hoursForSlowLeak(o.RulesOut, r.samples.Span()))
}

func (r *lateRepeats) passedOverTime() Outcome {
	o := r.overTime
	if r.endedQuietly() {
		o.RulesOut = max(o.RulesOut, r.lastRate(), r.hidden()/r.hours)
	}
	return o.needing(r.in.hoursForSlowLeak(o.RulesOut, r.samples.Span()))
}
