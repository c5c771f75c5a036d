package trend

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
)

// attribution is what some rounds say about the triggers that drive their growth.
type attribution struct {
	rounds  fit.Rounds
	quantum float64
	best    *fit.Model
	// sure is set when the best model fits far better than no growth.
	sure bool
	// rivals explain the growth about equally well. It is empty when the best model stands alone.
	rivals fit.Set
}

func attribute(rounds fit.Rounds, quantum float64) *attribution {
	// When memory outlives the rests, a change does not belong to its own phase, and only whole rounds can be trusted.
	if guard("lingering-memory", rounds.GivenBack() > lingeringShare*max(rounds.Total().Growth, 0)) {
		rounds = rounds.Pooled()
	}
	noGrowth := rounds.Model(nil, quantum)
	models := append(rounds.Models(mostTriggers, quantum), noGrowth)
	best := slices.MinFunc(models, func(a, b *fit.Model) int { return cmp.Compare(ranking(a), ranking(b)) })

	a := &attribution{rounds: rounds, quantum: quantum, best: best}
	a.sure = ranking(best)+sureDeviance <= ranking(noGrowth)
	if best == noGrowth {
		a.rivals = rounds.Exercised()
		return a
	}
	named := a.mainTriggers(best)
	for _, model := range models {
		if model == noGrowth || ranking(model) > ranking(best)+rivalDeviance {
			continue
		}
		others := a.mainTriggers(model)
		if !others.Any(named.Has) {
			a.rivals = a.rivals.With(named...).With(others...)
		}
	}
	return a
}

// ranking is a deviance with a penalty for each trigger. The lowest is the best.
func ranking(m *fit.Model) float64 { return m.Deviance + triggerPenalty*float64(len(m.Triggers)) }

// mainTriggers are those of a model that carry enough of its growth to be named.
func (a *attribution) mainTriggers(m *fit.Model) (set fit.Set) {
	total := a.rounds.Total()
	for i, trigger := range m.Triggers {
		if m.Costs[i]*total.Events[trigger] >= namedShare*m.Expected(total) {
			set = append(set, trigger)
		}
	}
	return set
}

func (a *attribution) hasRivals() bool { return len(a.rivals) > 0 }

// suspects are the triggers that may drive the growth.
func (a *attribution) suspects() fit.Set {
	if a.hasRivals() {
		return a.rivals
	}
	return a.mainTriggers(a.best)
}

// dismiss takes some triggers off the list of rivals, unless that would leave none.
func (a *attribution) dismiss(innocent func(trigger int) bool) {
	left := a.rivals.Where(func(trigger int) bool { return !innocent(trigger) })
	if len(left) == 0 {
		return
	}
	if a.best.Triggers.Any(innocent) {
		a.best = a.rounds.Model(left[:1], a.quantum)
	}
	a.rivals = left
	if len(left) == 1 {
		a.rivals = nil
	}
}

// recurs reports growth that keeps its pace by the clock or, since a busy node
// delivers uneven load, by the events that clearly drive it.
func (a *attribution) recurs() bool {
	if recurs(a.rounds.Rates()) {
		return true
	}
	if !a.sure || a.hasRivals() {
		return false
	}
	paces := make([]float64, len(a.rounds))
	for i, round := range a.rounds.Pooled() {
		expected := a.best.Expected(round[0])
		if expected <= 0 {
			return false
		}
		paces[i] = round[0].Growth / expected
	}
	return guard("pace-by-events", recurs(paces))
}

// separable reports whether the rounds can tell a trigger from those of the best model.
func (a *attribution) separable(trigger int) bool {
	return a.rounds.CostEstimates(trigger, a.best) != nil
}

// soleCost is a trigger's cost if it caused all of the growth at this rate. No
// cost is negative, so that bounds its true cost. Hidden is the growth that may not show.
func (a *attribution) soleCost(trigger int, perHour fit.Interval, hidden float64) fit.Interval {
	total := a.rounds.Total()
	events := total.Events[trigger]
	cost := perHour.Times(total.Hours() / events)

	// The rate may be that of the end of the run, which says little of events that had thinned out by then.
	end := a.rounds[len(a.rounds)*(endParts-1)/endParts:].Total()
	if guard("thinning-events", end.Events[trigger]/end.Hours() < evenEvents*events/total.Hours()) {
		cost.High = max(cost.High, (total.Growth+hidden)/events)
	}
	return cost
}

// suspectCost is the cost of a trigger that may drive a leak.
func (a *attribution) suspectCost(trigger int, sole fit.Interval) fit.Interval {
	estimates := a.rounds.CostEstimates(trigger, a.best)
	if estimates == nil || a.hasRivals() {
		// The growth cannot be split, so each suspect is costed as if it were the only cause.
		return sole
	}
	// A few rounds can agree by luck, so the noise of the single changes counts too.
	noise := max(a.quantum, normalReach*a.best.Noise*math.Sqrt(float64(len(estimates))))
	cost := fit.Mean(estimates).Widened(noise / a.rounds.Total().Events[trigger])
	alone := slices.Equal(a.best.Triggers, fit.Set{trigger})
	if guard("sole-cause", alone && cost.Low <= sole.Low/2) {
		return sole
	}
	return cost
}

// bystanderCost is the cost of a trigger that drives no leak. Its upper bound is what matters.
func (a *attribution) bystanderCost(trigger int, sole fit.Interval) fit.Interval {
	estimates := a.rounds.CostEstimates(trigger, a.best)
	if estimates == nil {
		return fit.Interval{Value: sole.Value, High: sole.High}
	}
	// Early rounds may hold a warm-up, which widens the interval but should not set the estimate.
	value := stat.Mean(estimates[len(estimates)/2:], nil)
	mean := fit.Mean(estimates)
	// Memory that was freed must not lower the upper bound, so add it back.
	high := mean.High - min(mean.Value, 0) + a.rounds.GivenBack()/a.rounds.Total().Events[trigger]
	high = max(high, value)
	if high > sole.High || len(estimates) == 1 {
		high = sole.High
	}
	return fit.Interval{Value: value, Low: mean.Low, High: high}
}
