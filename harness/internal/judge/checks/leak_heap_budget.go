package checks

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/sites"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend"
	"github.com/gpusoak/gpusoak/harness/internal/words"
)

// withinBudget reports whether the sites together cost no more than is tolerated. Each counts against the
// budgets of its triggers or, if it has no such, against that by the hour, which also covers polls.
func withinBudget(growing []sites.Site, budget catalog.Budget) bool {
	perEvent := map[catalog.TriggerName]float64{}
	var perHour float64
	hasBudget := func(cost trend.Cost) bool { return budget.PerEvent[cost.Trigger] > 0 }
	needsOwn := func(cost trend.Cost) bool {
		return !hasBudget(cost) && !cost.Trigger.Describe().Timed && cost.Trigger != catalog.Poll
	}
	for _, site := range growing {
		if slices.ContainsFunc(site.Named, needsOwn) {
			return false
		}
		costs := slices.Concat(site.Named, site.Candidates)
		budgeted := slices.DeleteFunc(slices.Clone(costs), func(cost trend.Cost) bool { return !hasBudget(cost) })
		for _, cost := range budgeted {
			perEvent[cost.Trigger] += cost.PerEvent.Value
		}
		if len(costs) == 0 || len(budgeted) < len(costs) {
			perHour += site.PerHour.Value
		}
	}
	for trigger, cost := range perEvent {
		if cost > budget.PerEvent[trigger] {
			return false
		}
	}
	return !budget.IsZero() && perHour <= budget.PerHour
}

// unprovenBudget gives a reason if the run was too short, or had too few events, to show that a budget holds.
func unprovenBudget(agent *state.Agent, rulesOut float64, e heapEvidence) reason {
	const longer = "Run for longer, or with a higher --speed."
	budget := agent.Described().Budget
	if budget.PerHour > 0 && rulesOut > budget.PerHour {
		return reason{"that does not rule out its budget of " + words.Bytes(budget.PerHour) + "/h", longer}
	}
	totals := agent.Totals()
	totals[catalog.Poll] = max(totals[catalog.Poll], e.polls)
	for _, trigger := range slices.Sorted(maps.Keys(budget.PerEvent)) {
		allowed := budget.PerEvent[trigger]
		if allowed > 0 && allowed*totals[trigger] < e.rulesOut*e.hours {
			const format = "the run had too few events to rule out its budget of %s per %s"
			return reason{fmt.Sprintf(format, words.Bytes(allowed), trigger.Describe().Event), longer}
		}
	}
	return reason{}
}
