package trend

// quiet judges a few repeats that show no recurring growth.
func (r phased) quiet() Outcome {
	late := r.rounds.late()
	total := late.total()
	rise, noise, sureNoise := max(total.growth, 0), r.quantum, r.quantum
	if len(late) > 1 {
		sd, df := late.scatter()
		noise += studentQuantile(1-tailShare, df) * sd
		sureNoise = studentQuantile(stableChance, df) * sd
	}
	o := r.outcome(late, Interval{total.growth, total.growth - noise, total.growth + noise}.times(1/total.hours()))
	o.RulesOut = max(rise+noise, r.hidden()) / total.hours()
	margin := max(r.stable, r.budget.PerHour*total.hours())
	lastRate := last(late.rates())
	endedQuietly := lastRate*r.hoursEach() <= margin/2
	switch timeOK := r.overTime.Verdict == Stable; {
	case len(late) == 1 && (rise >= r.leak || !timeOK):
		return o.withheld(tooFewRepeats, r.rerun())
	case r.overTime.Verdict == Leak && rise >= r.leak:
		return o.withheld("it grows over time, but not in every repeat", r.rerun())
	case rise+sureNoise <= margin:
		o.Verdict, o.Reason = Stable, "it comes back to the same level after each repeat"
		if o.Creeping = rise > leastQuanta*r.quantum && len(late) > 1 && recurs(r.rounds.rates()) && rise > noise; o.Creeping {
			o.Reason = creeping
		}
		o.NeedHours = r.withBudget(r.budget.PerHour, 0).hoursForSlowLeak(o.RulesOut, r.samples.span())
		return o
	case timeOK && (endedQuietly && rise < blatant*margin || rise < fallsCleared*r.deepestFall()):
		// A small warm-up ended late, or the rests are too short for this
		// heap's cycle; the floor over time sees past both.
		o = r.overTime
		if endedQuietly {
			o.RulesOut = max(o.RulesOut, lastRate, r.hidden()/total.hours())
		}
		o.NeedHours = r.withBudget(r.budget.PerHour, 0).hoursForSlowLeak(o.RulesOut, r.samples.span())
		return o
	case rise > sureNoise:
		return o.withheld("it grew in the last repeats, but not steadily enough to call a leak", r.rerun())
	}
	return o.withheld("it varies too much from repeat to repeat to rule out a leak", r.rerun())
}

// unrepeated falls back on the trend over time, which knows nothing of
// phases: it may take their first uses for a leak, or an early phase's leak
// for warm-up.
func (r phased) unrepeated(rests []Rest) Outcome {
	o, p := r.overTime, r.samples
	if len(rests) < 2 || r.count() >= manyRounds {
		return withoutEvents(o, r.budget)
	}
	switch o.Verdict {
	case Stable:
		if p.from(p.len()*3/4).bottom()-p.slice(0, max(p.len()/blockCounts[0], 1)).bottom() > r.stable {
			return o.withheld(tooFewRepeats, r.rerun())
		}
	case Leak:
		if !risesThroughout(p.from(p.index(o.Fit.From)), rests, o.PerHour.Value) {
			return o.withheld(tooFewRepeats, r.rerun())
		}
	case Inconclusive:
		o.NeedHours = max(o.NeedHours, r.rerun())
	}
	return withoutEvents(o, r.budget)
}

// risesThroughout reports whether growth at this rate is made of many rises
// that outlast the rests, rather than of a step in each phase, and goes on to
// the end.
func risesThroughout(p points, rests []Rest, perHour float64) bool {
	var creep float64
	from := 0
	for _, rest := range rests {
		if to := p.after(rest.To); to > from {
			creep += p.slice(from, to).creep()
			from = to
		}
	}
	// The last phase may give back what it held; the growth before that counts.
	end := p.tail(recentShare / 2)
	peak, _ := end.drawdown()
	return creep+p.from(from).creep() >= gradualShare*perHour*p.span() &&
		max(end.creep(), end.slice(0, peak+1).creep()) >= lastPace*perHour*end.span()
}
