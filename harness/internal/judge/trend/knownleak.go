package trend

import (
	"cmp"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
)

// Attribute says which triggers drive growth that is known to be a leak, the largest first. If the rounds cannot
// separate them, it gives each candidate's cost as the only cause instead. Time must be the first of the triggers.
func Attribute(rounds fit.Rounds, triggers []catalog.TriggerName, quantum float64) (named, candidates []Cost) {
	a := attribute(rounds, quantum)
	// Polls come with time, and say more.
	if a.rivals.Any(func(trigger int) bool { return triggers[trigger] == catalog.Poll }) {
		a.dismiss(func(trigger int) bool { return trigger == fit.Clock })
	}
	total := rounds.Total()
	perHour := fit.Mean(rounds.Rates()).Widened(quantum / total.Hours())
	var costs []Cost
	for _, trigger := range a.suspects() {
		cost := a.suspectCost(trigger, a.soleCost(trigger, perHour, quantum))
		costs = append(costs,
			Cost{Trigger: triggers[trigger], PerEvent: notNegative(cost), events: total.Events[trigger]})
	}
	if a.hasRivals() {
		return nil, costs
	}
	slices.SortStableFunc(costs, func(x, y Cost) int {
		return cmp.Compare(y.PerEvent.Value*y.events, x.PerEvent.Value*x.events)
	})
	return costs, nil
}
