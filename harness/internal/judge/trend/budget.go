package trend

import (
	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
)

// budgetCheck is the evidence for budgetRules: a pass, or a leak with no trigger to blame.
type budgetCheck struct {
	outcome Outcome
	in      *input
	// account is nil when no events were counted. The outcome is then a pass.
	account *account
}

// judgeWithoutEvents applies the budgets to a life in which no events were counted.
func judgeWithoutEvents(o Outcome, in *input) Outcome {
	if o.Verdict != Stable {
		return o
	}
	return budgetRules.review(o, &budgetCheck{outcome: o, in: in})
}

func (b *budgetCheck) grows() bool { return b.outcome.Verdict == Leak }

// growsOutsideBudgets reports growth of which a trigger that has no budget may carry too much.
func (b *budgetCheck) growsOutsideBudgets() bool {
	if !b.grows() {
		return false
	}
	a := b.account
	late := a.rounds.Late().Total()
	return a.rounds.Exercised().Any(func(trigger int) bool {
		if a.hasBudget(trigger) {
			return false
		}
		if a.suspects().Has(trigger) && a.total.Growth >= a.margins.leak {
			return true
		}
		// A trigger that the phases cannot tell from a suspect is bounded only by
		// all of the growth, which is no evidence against it.
		mostGrowth := a.costs[trigger].High * late.Events[trigger]
		return a.separable(trigger) && mostGrowth > max(a.margins.stable, namedShare*late.Growth)
	})
}

// untested is the first trigger that has a budget but had no events, or empty.
func (b *budgetCheck) untested() catalog.TriggerName {
	for trigger, budget := range b.in.eventBudgets {
		if budget > 0 && (b.account == nil || b.account.total.Events[trigger] <= 0) {
			return b.in.triggers[trigger].Name
		}
	}
	return ""
}

func (b *budgetCheck) hasUntestedBudget() bool { return b.untested() != "" }

// rerun is how many times longer the run must be for every bound to come under its budget. It is zero if all are.
func (b *budgetCheck) rerun() (factor float64) {
	a := b.account
	if a == nil {
		return 0
	}
	check := func(cost fit.Interval, budget float64) {
		if budget > 0 && cost.High > budget {
			factor = max(factor, rerunForBudget(max(cost.Value, 0), cost.High, budget))
		}
	}
	check(a.hourly(), b.in.hourlyBudget)
	for _, trigger := range a.rounds.Exercised() {
		check(a.reported(trigger), b.in.eventBudgets[trigger])
	}
	return factor
}

func (b *budgetCheck) hasUnprovenBudget() bool { return b.rerun() > 0 }

// rareAction is an action that surely has a cost, and whose growth may be under the margin only for lack of events.
func (b *budgetCheck) rareAction() (name catalog.TriggerName, events float64) {
	a := b.account
	if a == nil || !b.outcome.Creeping || b.in.isLog || b.in.hourlyBudget > 0 {
		return "", 0
	}
	for _, trigger := range a.rounds.Exercised() {
		name = b.in.triggers[trigger].Name
		events = a.total.Events[trigger]
		isAction := !name.IsBuiltIn() && name != catalog.Job
		surelyCosts := a.costs[trigger].Low*events > a.margins.hidden()
		if isAction && surelyCosts && !a.hasBudget(trigger) && events < fewestEvents {
			return name, events
		}
	}
	return "", 0
}

func (b *budgetCheck) hasFewEvents() bool {
	name, _ := b.rareAction()
	return name != ""
}

func (b *budgetCheck) needsMoreEvents() Outcome {
	o := b.outcome
	name, events := b.rareAction()
	o.About = name
	return o.needing(b.account.hours * max(leastRerun, fewestEvents/events))
}

func (b *budgetCheck) needsRerun() Outcome { return b.outcome.needing(leastRerun * b.account.hours) }

func (b *budgetCheck) needsTighterBounds() Outcome {
	return b.outcome.needing(b.account.hours * b.rerun())
}

// needsEvents advises no run length, since no length would help.
func (b *budgetCheck) needsEvents() Outcome {
	o := b.outcome
	o.About = b.untested()
	return o.needing(0)
}

func (b *budgetCheck) tolerated() Outcome {
	o := b.outcome
	o.Creeping = true
	return o.needing(0)
}
