package trend

import "slices"

const (
	// fewestRounds follow the first repeat: with two, a warm-up that is fading
	// looks like a leak that is lumpy.
	fewestRounds = 3
	// manyRounds put three repeats in the shortest window, so that the trend
	// over time no longer mistakes the phases for growth.
	manyRounds = 10
	// blatant, in stable margins for each round, needs no further evidence.
	blatant = 3
	// garbageFactor raises the least leak for growth that may be garbage to
	// that of the trend over time, which asks for it in half of the run.
	garbageFactor = 2
	// gradualShare of a small leak must arrive in more than one rise a phase.
	// A high-water mark moves in single jumps.
	gradualShare = 0.4
	// fallsCleared is how many times its deepest fall a sawtooth must gain
	// before the gain is more than one tooth.
	fallsCleared = 3

	tooFewRepeats = "it grew, and there are too few repeats to tell a leak from a phase's first use"
)

// phased is one life of a process in a run whose phases repeat.
type phased struct {
	repeats
	margins  // the defaults
	budget   Budget
	rounds   ledger
	overTime Outcome
}

// judgePhased weighs the growth from rest to rest with the trend over time.
func judgePhased(p points, s Series) Outcome {
	r := phased{
		repeats:  findRepeats(p, s.Rests),
		margins:  defaultMargins(p.level(), s.Quantum, s.Count),
		budget:   s.Budget,
		overTime: judgeTime(p, s),
	}
	if r.count() == 0 || !r.sampled {
		return r.unrepeated(s.Rests)
	}
	r.rounds = r.ledger()
	d := r.drivers(r.rounds)
	if o, ok := r.recurring(d); ok {
		return o
	}
	if late := r.rounds.late(); len(late) >= fewestRounds {
		lateDrivers := r.drivers(late)
		if o, ok := r.recurring(lateDrivers); ok {
			return o
		}
		if r.overTime.Verdict == Leak {
			d = lateDrivers
		}
	}
	if r.count() >= manyRounds || r.overTime.Verdict != Stable && r.outlasted() || r.bearsOutTrend() {
		return charge(r.overTime, d, r.margins, r.budget, p.span())
	}
	return charge(r.quiet(), d, r.margins, r.budget, p.span())
}

// bearsOutTrend reports late rounds that agree with a leak over time, which
// began late or comes in lumps too uneven to recur.
func (r phased) bearsOutTrend() bool {
	late := r.rounds.late()
	growth := late.total().growth
	return r.overTime.Verdict == Leak && len(r.rounds) >= fewestRounds && !fades(r.rounds.rates()) &&
		slices.Min(late.rates())*r.hoursEach() >= r.stable && growth >= blatant*r.stable && growth >= fallsCleared*r.deepestFall()
}

// outlasted reports a run that went on for long after its repeats.
func (r phased) outlasted() bool {
	return r.samples.end()-r.final().hour() > max(r.hoursEach(), recentShare*r.samples.span())
}

func (r phased) drivers(l ledger) drivers {
	d := findDrivers(l, r.quantum)
	// Scrapes go on through the rests, so quiet rests clear them too when
	// only their pace, the same as time's, made them a rival.
	if d.rivals.has(byTime) && r.phases == 1 && r.stillAtRest(median(l.rates()), r.margins) {
		d.clear(garbageMakers)
	}
	return d
}

// recurring judges growth that comes back in every round. It gives no outcome
// when there is none, or too little to matter.
func (r phased) recurring(d drivers) (Outcome, bool) {
	growth, hours := d.typicalGrowth(), r.samples.span()
	if !d.recurs() || growth < max(leastQuanta*r.quantum, r.step) {
		return Outcome{}, false
	}
	garbage := d.suspects()&^garbageMakers == 0 || d.rivals&garbageMakers != 0
	large := growth >= r.leak
	if garbage && !r.counted {
		large = growth >= garbageFactor*r.leak
	}
	o := r.outcome(d.ledger, meanInterval(d.rates()).widened(r.quantum/d.total().hours()))
	o.Reason = "it ends higher after every repeat"
	if r.overTime.Verdict == Leak && r.count() >= manyRounds {
		o.PerHour, o.Fit = r.overTime.PerHour, r.overTime.Fit
	}
	a := newAccount(d, *o.PerHour, true, r.margins, r.budget)
	excessive := a.excessive(large)
	convincing := r.convincing(d, garbage)
	switch {
	case convincing && excessive != 0:
		return a.blame(o, excessive), true
	case convincing && large:
		return a.tolerate(o, hours), true
	case d.sure && large && !a.budgeted():
		o.RulesOut = o.PerHour.High
		return a.audit(o.withheld("it ends higher after every repeat, but as a heap that is still settling might", r.rerun()), hours), true
	}
	return Outcome{}, false
}

// convincing tells a leak from the other ways to rise a few times in a row.
func (r phased) convincing(d drivers, garbage bool) bool {
	total, n := d.total(), len(d.ledger)
	if (garbage || !d.sure) && total.growth < fallsCleared*r.deepestFall() {
		return false
	}
	// Each is the least that nearly all rounds grew by.
	each := slices.Sorted(slices.Values(d.rates()))[n/4] * total.hours() / float64(n)
	switch {
	case n == 1:
		first := r.marks[r.base()].floor - r.marks[max(r.base()-r.phases, 0)].floor
		return each >= blatant*r.stable && (r.overTime.Verdict == Leak || each >= keptPace*first)
	case each >= blatant*r.stable:
		return true
	case !d.sure && r.overTime.Verdict != Leak:
		return false
	case each >= r.stable:
		return true
	}
	return n >= fewestRounds && (r.counted || r.creep(r.final().hour()-total.hours()) >= gradualShare*total.growth)
}

// outcome describes the ledger's rounds, which end at the last rest.
func (r phased) outcome(l ledger, perHour Interval) Outcome {
	end, hours := r.final(), l.total().hours()
	return Outcome{
		Samples: r.samples.len(), Level: r.level, PerHour: &perHour,
		Fit: &Line{From: end.hour() - hours, To: end.hour(), Value: end.floor - perHour.Value*hours},
	}
}

// rerun is a run twice as long, and with repeats enough.
func (r phased) rerun() float64 {
	return r.samples.span() * max(leastRerun, (fewestRounds+1)/float64(r.count()+1))
}
