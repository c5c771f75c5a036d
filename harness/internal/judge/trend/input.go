package trend

import (
	"maps"
	"slices"
	"sort"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
	"github.com/gpusoak/gpusoak/harness/internal/series"
)

// input is a series and its options, checked and with the defaults filled in.
type input struct {
	series.Series
	metric  catalog.Metric
	retains catalog.TriggerName
	isLog   bool
	// doubt is the largest chance that a leak's slope is under the margin.
	doubt float64

	// triggers gives each trigger the index by which package fit knows it.
	triggers []catalog.Trigger
	// hourlyBudget covers the timed triggers. Zero is none.
	hourlyBudget float64
	// eventBudgets has the budget of each of the other triggers, by index. Zero is none.
	eventBudgets []float64
}

func newInput(s series.Series, options Options, samples fit.Points) *input {
	in := &input{
		Series:       s,
		metric:       s.Metric.Describe(),
		retains:      options.Retains,
		isLog:        options.Log || s.Anonymous,
		doubt:        leakDoubt / float64(max(options.Tries, 1)),
		triggers:     triggersOf(s, options.Budget),
		hourlyBudget: positiveOrZero(options.Budget.PerHour),
	}
	in.eventBudgets = make([]float64, len(in.triggers))
	for i, trigger := range in.triggers {
		if !trigger.Timed {
			in.eventBudgets[i] = positiveOrZero(options.Budget.PerEvent[trigger.Name])
		}
	}
	in.Limit = positiveOrZero(s.Limit)
	in.Quantum = positiveOrZero(s.Quantum)
	switch {
	case in.Quantum > 0:
	case in.inBytes():
		in.Quantum = samples.Divisor(coarsestQuantum)
	case in.metric.Unit == catalog.Percent:
		in.Quantum = percentQuantum
	case in.metric.Unit == catalog.Seconds:
		in.Quantum = secondsQuantum
	default:
		in.Quantum = 1
	}
	return in
}

// positiveOrZero takes a setting that cannot be computed with for none.
func positiveOrZero(setting float64) float64 {
	if !fit.Usable(setting) || setting < leastSetting {
		return 0
	}
	return setting
}

// triggersOf lists time, which is fit.Clock, then the rest of the catalog's
// triggers, and then by name any others that the series counts or the budget names.
func triggersOf(s series.Series, budget catalog.Budget) []catalog.Trigger {
	others := map[catalog.TriggerName]bool{}
	for name := range s.Totals {
		others[name] = true
	}
	for _, rest := range s.Rests {
		for name := range rest.Totals {
			others[name] = true
		}
	}
	for name := range budget.PerEvent {
		others[name] = true
	}
	triggers := []catalog.Trigger{catalog.Time.Describe()}
	for _, trigger := range catalog.Triggers {
		delete(others, trigger.Name)
		if trigger.Name != catalog.Time {
			triggers = append(triggers, trigger)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(others)) {
		triggers = append(triggers, name.Describe())
	}
	return triggers
}

func (in *input) inBytes() bool { return in.metric.Unit == catalog.Bytes }

func (in *input) hasTotals() bool {
	for _, totals := range in.Totals {
		if len(totals) > 0 {
			return true
		}
	}
	return false
}

// restsEndingIn gives the rests that end between two hours.
func (in *input) restsEndingIn(from, to float64) []series.Rest {
	first := sort.Search(len(in.Rests), func(i int) bool { return in.Rests[i].To >= from })
	later := in.Rests[first:]
	return later[:sort.Search(len(later), func(i int) bool { return later[i].To >= to })]
}

func (in *input) hasEventBudget() bool { return slices.Max(in.eventBudgets) > 0 }

func (in *input) makesGarbage(trigger int) bool { return in.triggers[trigger].Garbage }
