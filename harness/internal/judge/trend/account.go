package trend

import (
	"cmp"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
)

// account holds each trigger's cost against what is tolerated of it.
type account struct {
	*attribution
	in      *input
	margins margins // for the triggers that have no budget
	hours   float64 // of the life
	total   fit.Change
	perHour fit.Interval   // all of the growth
	costs   []fit.Interval // by trigger; zero for one that had no events
}

// newAccount splits growth at a rate among the triggers. Only if it is growing are there suspects.
func newAccount(causes *attribution, perHour fit.Interval, growing bool, samples fit.Points, in *input) *account {
	a := &account{
		attribution: causes,
		in:          in,
		margins:     in.marginsOf(samples),
		hours:       samples.Span(),
		total:       causes.rounds.Total(),
		perHour:     perHour,
		costs:       make([]fit.Interval, len(in.triggers)),
	}
	for _, trigger := range a.rounds.Exercised() {
		sole := a.soleCost(trigger, perHour, a.margins.hidden())
		var cost fit.Interval
		if growing && a.suspects().Has(trigger) {
			cost = a.suspectCost(trigger, sole)
		} else {
			cost = a.bystanderCost(trigger, sole)
		}
		if cost.Low*a.total.Events[trigger] < roundingResidue {
			cost.Low = 0
		}
		a.costs[trigger] = notNegative(cost)
	}
	return a
}

// notNegative also puts the three figures in order.
func notNegative(cost fit.Interval) fit.Interval {
	cost.High = max(cost.High, 0)
	cost.Value = min(max(cost.Value, 0), cost.High)
	cost.Low = min(max(cost.Low, 0), cost.Value)
	return cost
}

// judgeCosts applies the triggers and the budgets to an outcome that was reached without them.
func judgeCosts(o Outcome, causes *attribution, samples fit.Points, in *input) Outcome {
	if o.Verdict != Leak {
		rate := *o.PerHour
		rate.High = o.RulesOut
		return newAccount(causes, rate, false, samples, in).judge(o, nil)
	}
	a := newAccount(causes, *o.PerHour, true, samples, in)
	hasHourly := in.hourlyBudget > 0
	if !in.hasEventBudget() && (a.hasRivals() || !hasHourly) {
		// The verdict has already weighed any budget that can be applied.
		return a.judge(o, a.suspects())
	}
	return a.judge(o, a.excessive(!hasHourly || a.total.Growth >= a.margins.leak))
}

// judge adds the costs to an outcome. A leak stands if there are triggers to
// blame for it. Any other leak, and every pass, is checked against budgetRules.
func (a *account) judge(o Outcome, blamed fit.Set) Outcome {
	o.Costs = a.list(a.rounds.Exercised())
	switch {
	case o.Verdict == Inconclusive:
		return o
	case o.Verdict == Leak && len(blamed) > 0:
		return a.blame(o, blamed)
	case o.Verdict == Leak:
		o.RulesOut = max(a.perHour.High, a.margins.hidden()/a.hours)
	}
	return budgetRules.review(o, &budgetCheck{outcome: o, in: a.in, account: a})
}

// blame names the triggers of a leak, or gives them as candidates if they are rivals.
func (a *account) blame(o Outcome, blamed fit.Set) Outcome {
	o.Creeping = false
	o.RulesOut = 0
	o.NeedHours = 0
	blamed = blamed.Where(func(trigger int) bool { return !a.contradicted(trigger) })
	o.Unexplained = len(blamed) == 0
	if a.hasRivals() {
		for _, trigger := range blamed {
			o.Candidates = append(o.Candidates, a.in.triggers[trigger].Name)
		}
		return o
	}
	growth := func(trigger int) float64 { return a.costs[trigger].Value * a.total.Events[trigger] }
	largestFirst := func(x, y int) int { return cmp.Compare(growth(y), growth(x)) }
	o.Named = a.list(slices.SortedStableFunc(slices.Values(blamed), largestFirst))
	return o
}

func (a *account) list(triggers []int) (costs []Cost) {
	for _, trigger := range triggers {
		name := a.in.triggers[trigger].Name
		costs = append(costs, Cost{Trigger: name, PerEvent: a.reported(trigger), events: a.total.Events[trigger]})
	}
	return costs
}

// reported is an exercised trigger's cost, with a bound that allows for growth that stays hidden.
func (a *account) reported(trigger int) fit.Interval {
	cost := a.costs[trigger]
	cost.High = max(cost.High, a.margins.hidden()/a.total.Events[trigger])
	return cost
}

func (a *account) timed(trigger int) bool { return a.in.triggers[trigger].Timed }

// budget is what is tolerated for one event of an exercised trigger. Zero is no budget.
func (a *account) budget(trigger int) float64 {
	if a.timed(trigger) {
		return a.in.hourlyBudget * a.total.Hours() / a.total.Events[trigger]
	}
	return a.in.eventBudgets[trigger]
}

func (a *account) hasBudget(trigger int) bool { return a.budget(trigger) > 0 }

// hourly is the growth per hour by the timed triggers together, which the hourly budget covers.
func (a *account) hourly() fit.Interval {
	var sum fit.Interval
	for _, trigger := range a.rounds.Exercised().Where(a.timed) {
		rate := a.costs[trigger].Times(a.total.Events[trigger] / a.total.Hours())
		sum = sum.Plus(rate)
	}
	sum.High = min(max(sum.High, a.margins.hidden()/a.total.Hours()), a.perHour.High)
	sum.Value = min(sum.Value, sum.High)
	return sum
}

// excessive are the suspects that cost more than their budget or, having none,
// drive growth that is a leak by the margins. Rivals count only if all are
// excessive, since any one of them may be the cause.
func (a *account) excessive(leakByMargins bool) fit.Set {
	overTogether := !a.hasRivals() && a.hourly().Low > a.in.hourlyBudget
	set := a.suspects().Where(func(trigger int) bool {
		if !a.hasBudget(trigger) {
			return leakByMargins
		}
		return a.costs[trigger].Low > a.budget(trigger) || a.timed(trigger) && overTogether
	})
	if len(set) < len(a.rivals) {
		return nil
	}
	return set
}
