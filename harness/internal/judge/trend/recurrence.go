package trend

import (
	"cmp"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
)

// recurrence is the evidence for recurrenceRules: growth that comes back round after round.
type recurrence struct {
	*phased
	account *account
	figures Outcome

	garbage   bool    // a trigger that makes garbage may drive it
	large     bool    // it is a leak by the margins
	excessive fit.Set // the triggers that cost more than is tolerated
}

// judgeRecurrence decides nothing when no growth recurs, or too little to matter.
func (p *phased) judgeRecurrence(causes *attribution) (o Outcome, decided bool) {
	rounds := causes.rounds
	growth := rounds.TypicalGrowth()
	if !causes.recurs() || growth < max(p.rounding(), p.step) {
		return Outcome{}, false
	}
	r := &recurrence{phased: p}
	r.garbage = causes.suspects().All(p.in.makesGarbage) || causes.rivals.Any(p.in.makesGarbage)
	r.large = growth >= p.leak && !guard("garbage-margin", r.garbage && p.in.inBytes() && growth < garbageFactor*p.leak)

	r.figures = p.fitted(rounds, fit.Mean(rounds.Rates()).Widened(p.quantum/rounds.Total().Hours()))
	if p.overTime.Verdict == Leak && p.hasManyRepeats() {
		r.figures.PerHour = p.overTime.PerHour
		r.figures.Fit = p.overTime.Fit
	}
	r.account = newAccount(causes, *r.figures.PerHour, true, p.samples, p.in)
	r.excessive = r.account.excessive(r.large)

	o, decided = recurrenceRules.decide(r)
	if !decided {
		return Outcome{}, false
	}
	return r.account.judge(o, r.excessive), true
}

func (r *recurrence) isLeak() bool { return (r.large || len(r.excessive) > 0) && r.convincing() }

func (r *recurrence) mayBeLeak() bool {
	return r.account.sure && r.large && !r.account.suspects().All(r.account.hasBudget)
}

// convincing tells a leak from the other ways to rise a few times in a row. The
// less it grows in each round, the more evidence that takes.
func (r *recurrence) convincing() bool {
	rounds := r.account.rounds
	total := rounds.Total()
	sure := r.account.sure
	leaksOverTime := r.overTime.Verdict == Leak
	if guard("sawtooth", (r.garbage || !sure) && r.withinSawtooth(total.Growth)) {
		return false
	}
	// Nearly all of the rounds grew by at least this much.
	leanRate := slices.Sorted(slices.Values(rounds.Rates()))[len(rounds)/leanParts]
	eachRound := leanRate * total.Hours() / float64(len(rounds))
	blatant := eachRound >= blatantMargins*r.stable
	switch {
	case guard("single-round", len(rounds) == 1):
		return blatant && (leaksOverTime || eachRound >= keptPace*r.firstGrowth())
	case guard("blatant", blatant):
		return true
	case guard("unsure-model", !sure && !leaksOverTime):
		return false
	case guard("margin-each-round", eachRound >= r.stable):
		return true
	case len(rounds) < fewestRounds:
		return false
	}
	creep := r.creepAfter(r.lastMark().Hour() - total.Hours())
	return !guard("high-water-mark", r.in.inBytes() && creep < gradualShare*total.Growth)
}

func (r *recurrence) measured() Outcome { return r.figures }

func (r *recurrence) undecided() Outcome {
	o := r.figures
	o.RulesOut = o.PerHour.High
	return o.needing(r.rerunHours())
}

// recurs reports whether the rounds' rates show growth in the median round, which does not fade.
func recurs(rates []float64) bool {
	n := len(rates)
	usual := fit.Median(rates)
	if usual <= 0 {
		return false
	}
	if n == 1 {
		return true
	}
	early := min(fit.Median(rates[:(n+1)/2]), usual)
	late := fit.Median(rates[(n+1)/2:])
	slowed := late < keptPace*early || fit.Last(rates) < endPace*usual
	return !guard("slowing-rounds", slowed) && !fades(rates)
}

// fades reports two rates or more that fall steadily, as in a warm-up, or that
// are even until a slow last one, as when a cache fills.
func fades(rates []float64) bool {
	earlier := rates[:len(rates)-1]
	final := fit.Last(rates)
	falling := slices.IsSortedFunc(rates, func(a, b float64) int { return cmp.Compare(b, a) })
	if guard("fading-rounds", falling && final < keptPace*rates[0] && final < levelledPace*fit.Last(earlier)) {
		return true
	}
	least := slices.Min(earlier)
	return guard("filled-cache", slices.Max(earlier) < evenSpread*least && final < filledPace*least)
}
