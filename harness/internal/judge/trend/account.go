package trend

import (
	"cmp"
	"slices"
)

// garbageMakers keep a collected heap's high-water mark creeping up in a
// healthy process, so growth that they may drive needs more evidence.
const garbageMakers triggerSet = 1<<byTime | 1<<byScrape

// account holds each trigger's cost against what is tolerated of it.
type account struct {
	drivers
	cost    [len(triggers)]Interval
	budget  Budget
	margins margins // the defaults, for triggers that have no budget
	perHour Interval
}

func newAccount(d drivers, perHour Interval, growing bool, m margins, b Budget) account {
	return account{drivers: d, cost: d.costs(perHour, m.hidden(), growing), budget: b, margins: m, perHour: perHour}
}

// allowed is the budget for one event of a trigger, or zero. The hourly budget
// covers time and load.
func (a account) allowed(j int) float64 {
	total := a.total()
	switch {
	case j == byProcess:
		return a.budget.PerProcess
	case j == byScrape:
		return a.budget.PerScrape
	case total.events[j] > 0:
		return a.budget.PerHour * total.hours() / total.events[j]
	}
	return 0
}

// hourly is the growth that the hourly budget covers.
func (a account) hourly() Interval {
	total := a.total()
	idle, busy := a.cost[byTime].times(secondsPerHour), a.cost[byLoad].times(total.events[byLoad]/total.hours())
	high := min(idle.High+busy.High, a.perHour.High)
	high = max(high, min(a.margins.hidden()/total.hours(), a.perHour.High))
	return Interval{min(idle.Value+busy.Value, high), idle.Low + busy.Low, high}
}

// excessive are the suspects that cost more than their budget or, having none,
// count as a leak by default. Rivals must all be excessive, as any may be the cause.
func (a account) excessive(byDefault bool) (set triggerSet) {
	for _, j := range a.suspects().members() {
		allowed := a.allowed(j)
		shared := allowed > 0 && j <= byLoad && a.rivals == 0 && a.hourly().Low > a.budget.PerHour
		if allowed > 0 && a.cost[j].Low > allowed || allowed <= 0 && byDefault || shared {
			set |= only(j)
		}
	}
	if a.rivals != 0 && set != a.rivals {
		return 0
	}
	return set
}

// budgeted reports whether every suspect has a budget.
func (a account) budgeted() bool {
	return !slices.ContainsFunc(a.suspects().members(), func(j int) bool { return a.allowed(j) <= 0 })
}

// blame makes an outcome a leak by these triggers.
func (a account) blame(o Outcome, set triggerSet) Outcome {
	o.Verdict, o.Creeping, o.RulesOut, o.NeedHours = Leak, false, 0, 0
	o.Costs = a.list(a.exercised())
	if a.rivals != 0 {
		for _, j := range set.members() {
			o.Candidates = append(o.Candidates, triggers[j])
		}
		return o
	}
	total := a.total()
	growth := func(c Cost) float64 { return c.PerEvent.Value * total.events[slices.Index(triggers[:], c.Trigger)] }
	o.Named = a.list(set)
	slices.SortStableFunc(o.Named, func(x, y Cost) int { return cmp.Compare(growth(y), growth(x)) })
	return o
}

// bounded is an exercised trigger's cost, allowing for growth that stays hidden.
func (a account) bounded(j int) Interval {
	c := a.cost[j]
	c.High = max(c.High, a.margins.hidden()/a.total().events[j])
	return c
}

func (a account) list(set triggerSet) (costs []Cost) {
	for _, j := range set.members() {
		costs = append(costs, Cost{triggers[j], a.bounded(j)})
	}
	return costs
}

// audit adds the costs to an outcome that is no leak, and withholds a pass
// unless every budget is ruled out.
func (a account) audit(o Outcome, hours float64) Outcome {
	o.Costs = a.list(a.exercised())
	if o.Verdict != Stable {
		return o
	}
	var rerun float64
	open := func(cost Interval, budget float64) {
		if budget > 0 && cost.High > budget {
			rerun = max(rerun, rerunForBudget(max(cost.Value, 0), cost.High, budget))
		}
	}
	open(a.hourly(), a.budget.PerHour)
	for _, j := range []int{byProcess, byScrape} {
		if a.allowed(j) > 0 && !a.exercised().has(j) {
			return o.withheld(Untested(triggers[j]), 0)
		}
		if a.exercised().has(j) {
			open(a.bounded(j), a.allowed(j))
		}
	}
	if rerun > 0 {
		return o.withheld(budgetOpen, hours*rerun)
	}
	return o
}

// Untested is the reason for a budget on an event that never happened.
func Untested(t Trigger) string {
	return "there is a budget for each " + string(t) + ", but none was counted"
}

// tolerate judges growth that is real but not excessive: it passes if it all
// falls to triggers whose budgets it keeps.
func (a account) tolerate(o Outcome, hours float64) Outcome {
	o.RulesOut = max(a.perHour.High, a.margins.hidden()/hours)
	late := a.late().total()
	for _, j := range a.exercised().members() {
		// A trigger that the phases cannot tell from a suspect is bounded only
		// by all of the growth, which says nothing against it.
		unbounded := a.estimates(j) != nil && a.cost[j].High*late.events[j] > max(a.margins.stable, namedShare*late.growth)
		if a.allowed(j) <= 0 && (unbounded || a.suspects().has(j) && a.total().growth >= a.margins.leak) {
			return a.audit(o.withheld("it grows, and perhaps by a trigger that no budget covers", leastRerun*hours), hours)
		}
	}
	o.Verdict, o.Reason, o.Creeping, o.NeedHours = Stable, "it grows, but within its budget", true, 0
	return a.audit(o, hours)
}

// charge applies the triggers and budgets to a verdict that was reached against
// time alone.
func charge(o Outcome, d drivers, m margins, b Budget, hours float64) Outcome {
	if o.Verdict != Leak {
		rate := *o.PerHour
		rate.High = o.RulesOut
		return newAccount(d, rate, false, m, b).audit(o, hours)
	}
	a := newAccount(d, *o.PerHour, true, m, b)
	if b.PerProcess <= 0 && b.PerScrape <= 0 && (d.rivals != 0 || b.PerHour <= 0) {
		return a.blame(o, d.suspects())
	}
	if set := a.excessive(b.PerHour <= 0 || d.total().growth >= m.leak); set != 0 {
		return a.blame(o, set)
	}
	return a.tolerate(o, hours)
}
