package trend

import (
	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
)

// phased is one life of a process in a run that has rests. It is the evidence
// for unrepeatedRules, and part of that for recurrenceRules and repeatRules.
type phased struct {
	in *input
	repeats
	margins  // whatever the budget
	overTime Outcome
}

// judgePhased weighs the growth from rest to rest together with the trend over time.
func judgePhased(samples fit.Points, in *input) Outcome {
	p := &phased{
		in:       in,
		repeats:  findRepeats(samples, in),
		margins:  in.marginsOf(samples),
		overTime: judgeTime(samples, in),
	}
	switch {
	case p.count() > 0 && p.sampled:
		rounds, refill := p.allowForRefill(p.allowForSpill(p.toRounds()))
		o := p.judgeRounds(rounds)
		o.Refill = refill
		o.ByPhase = p.byPhase(p.quantum)
		return o
	case len(in.Rests) == 1 || p.hasManyRepeats():
		// The phases cannot mislead the trend over time.
		return judgeWithoutEvents(p.overTime, in)
	}
	return judgeWithoutEvents(unrepeatedRules.judge(p), in)
}

func (p *phased) judgeRounds(rounds fit.Rounds) Outcome {
	causes := p.attribute(rounds)
	if o, decided := p.judgeRecurrence(causes); decided {
		return o
	}
	// A long warm-up, or a late start, hides a leak from the rounds as a whole.
	if guard("later-half", len(rounds.Late()) >= fewestRounds) {
		lateCauses := p.attribute(rounds.Late())
		if o, decided := p.judgeRecurrence(lateCauses); decided {
			return o
		}
		if p.overTime.Verdict == Leak {
			causes = lateCauses
		}
	}
	return judgeCosts(repeatRules.judge(newLateRepeats(p, rounds)), causes, p.samples, p.in)
}

// attribute also uses the rests. With a single phase, the rounds cannot tell
// time from the phase's events, but growth by time would go on at rest.
func (p *phased) attribute(rounds fit.Rounds) *attribution {
	causes := attribute(rounds, p.quantum)
	timeIsRival := p.phases == 1 && causes.rivals.Has(fit.Clock)
	if guard("still-at-rest", timeIsRival && p.stillAtRest(fit.Median(rounds.Rates()), p.margins)) {
		// Scrapes go on through the rests too.
		causes.dismiss(func(trigger int) bool {
			return trigger == fit.Clock || p.in.triggers[trigger].Name == catalog.Scrape
		})
	}
	return causes
}

func (p *phased) hasManyRepeats() bool { return p.count() >= manyRounds }

// fitted has the figures of some rounds that end at the last rest.
func (p *phased) fitted(rounds fit.Rounds, perHour fit.Interval) Outcome {
	end := p.lastMark()
	hours := rounds.Total().Hours()
	return Outcome{
		Samples: p.samples.Len(),
		Level:   p.level,
		PerHour: &perHour,
		Fit:     &fit.Line{From: end.Hour() - hours, To: end.Hour(), Value: end.Floor - perHour.Value*hours},
	}
}

// rerunHours is the length of a run that is worth making, and has repeats enough.
func (p *phased) rerunHours() float64 {
	return p.samples.Span() * max(leastRerun, (fewestRounds+1)/float64(p.count()+1))
}

// roseBeforeLevelling reports a series that is stable over time, but ends a stable margin above its start.
func (p *phased) roseBeforeLevelling() bool {
	n := p.samples.Len()
	start := p.samples.Slice(0, max(n/startParts, 1))
	end := p.samples.From(lastQuarter(n))
	return p.overTime.Verdict == Stable && end.Min()-start.Min() > p.stable
}

// roseOnlyInSteps reports a leak over time that could be one step in each phase.
// A true leak is made of many rises that outlast the rests, and goes on to the end.
func (p *phased) roseOnlyInSteps() bool {
	if p.overTime.Verdict != Leak {
		return false
	}
	rate := p.overTime.PerHour.Value
	window := p.samples.From(p.samples.Index(p.overTime.Fit.From))
	var creep float64
	from := 0
	for _, rest := range p.in.Rests {
		to := window.After(rest.To)
		if to > from {
			creep += window.Slice(from, to).Creep()
			from = to
		}
	}
	creep += window.From(from).Creep()

	// The last phase may give back what it held, so the growth up to its peak counts too.
	end := window.Tail(recentShare/2, FewestSamples)
	peak, _ := end.Drawdown()
	endCreep := max(end.Creep(), end.Slice(0, peak+1).Creep())
	return creep < gradualShare*rate*window.Span() || endCreep < endPace*rate*end.Span()
}

func (p *phased) overTimeUndecided() Outcome { return p.overTime.needing(p.rerunHours()) }

func (p *phased) overTimeWithRerun() Outcome {
	if p.overTime.Verdict != Inconclusive {
		return p.overTime
	}
	return p.overTime.needing(max(p.overTime.NeedHours, p.rerunHours()))
}
