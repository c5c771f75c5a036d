package compare

import (
	"fmt"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/result"
)

// keptShare of an old leak is the most that growth which goes on, under a budget, may be
// bounded at. One leak's rate moves from run to run by more than its interval says.
const keptShare = 0.5

// doubt is why a pass does not show that an old failure is gone. The zero value is no doubt.
type doubt struct {
	// why is a clause, with no capital and no full stop.
	why string
	// next is a sentence on what would remove it.
	next string
}

func (d doubt) given() bool { return d.why != "" }

const (
	runAsBefore = "Run the scenario of the old run, with the same load."
	runAsLong   = "Run for at least as long as the old run."
	runLonger   = "Run for longer, with no wider a budget than the old run had."
)

// rulesOut reports whether a passing run would have shown the failing run's leak. A
// shorter run, a lighter load or a wider budget passes with the leak still there.
func rulesOut(pass, failure RunFinding) bool {
	return failure.PerHour == nil || !growthDoubt(failure, pass, 1/speedFactor(pass, failure)).given()
}

// growthDoubt is leakDoubt, or for a heap, which is held by its sites, heapDoubt.
func growthDoubt(failure, pass RunFinding, loadShare float64) doubt {
	if failure.Metric == result.Heap {
		return heapDoubt(failure, pass)
	}
	return leakDoubt(pass.Finding, failure.Finding, loadShare)
}

// leakDoubt holds the upper bounds of a pass against the low ends of a leak that has a rate. The leak's
// trigger, or each of its candidates, is held by its cost for each event. A leak with neither is held
// by the hour, and loadShare is how much of its load the passing run had, from 0 to 1.
func leakDoubt(pass, failure *result.Finding, loadShare float64) doubt {
	suspects := suspectsOf(failure)
	// A trigger that surely added to the leak may be a second cause of it.
	for _, old := range slices.Concat(suspects, slices.DeleteFunc(slices.Clone(failure.Costs), mayBeFree)) {
		name := catalog.TriggerName(old.Name)
		if name != catalog.Time && costOf(pass, old.Name) == nil {
			const format = "the old leak may grow with %s, and the new run measured no cost for that"
			return doubt{fmt.Sprintf(format, name.Describe().Cause), runAsBefore}
		}
	}
	unit := UnitOf(failure)
	if len(suspects) == 0 {
		return boundDoubt(hourlyBound(pass), failure.PerHour.Low*loadShare, unit, "/h")
	}
	for _, old := range suspects {
		if d := costDoubt(pass, old, unit); d.given() {
			return d
		}
	}
	return doubt{}
}

// suspectsOf gives the cost of a leak's trigger, or of each of its candidates as if it were the only cause.
func suspectsOf(failure *result.Finding) []result.Trigger {
	if failure.Trigger != nil {
		return []result.Trigger{*failure.Trigger}
	}
	var suspects []result.Trigger
	for _, name := range failure.Candidates {
		suspect := result.Trigger{Name: name}
		if cost := costOf(failure, name); cost != nil {
			suspect.PerEvent = *cost
		}
		suspects = append(suspects, suspect)
	}
	return suspects
}

func mayBeFree(cost result.Trigger) bool { return cost.PerEvent.Low <= 0 }

// costOf is nil for a trigger that the finding's run did not exercise.
func costOf(f *result.Finding, trigger string) *result.Interval {
	for i, cost := range f.Costs {
		if cost.Name == trigger {
			return &f.Costs[i].PerEvent
		}
	}
	return nil
}

// hourlyBound is a pass's growth, with what it rules out as the high end. That is zero if it rules nothing out.
func hourlyBound(pass *result.Finding) result.Interval {
	if pass.PerHour == nil || pass.RulesOut <= 0 {
		return result.Interval{High: pass.RulesOut}
	}
	bound := *pass.PerHour
	bound.High = pass.RulesOut
	return bound
}

// costDoubt takes a pass that exercised the trigger, as every run does time.
func costDoubt(pass *result.Finding, old result.Trigger, unit result.Unit) doubt {
	name := catalog.TriggerName(old.Name)
	cost := costOf(pass, old.Name)
	if name != catalog.Time {
		return boundDoubt(*cost, old.PerEvent.Low, unit, " per "+eventName(name))
	}
	bound := hourlyBound(pass)
	if cost != nil && cost.High > 0 {
		bound = scale(*cost, secondsPerHour)
	}
	return boundDoubt(bound, old.PerEvent.Low*secondsPerHour, unit, "/h")
}

// boundDoubt holds new growth against the least that the old leak would be. Per follows an amount.
func boundDoubt(growth result.Interval, least float64, unit result.Unit, per string) doubt {
	amount := func(value float64) string { return unit.Format(value) + per }
	switch {
	case least <= 0:
		return doubt{"the old run's rate is too uncertain for any run to rule out", "Run the old version for longer."}
	case growth.High <= 0:
		return doubt{"the new run puts no bound on its growth", runLonger}
	case growth.Low > 0 && growth.High >= keptShare*least:
		const format = "it still grows by %s, and the old leak may be as little as %s"
		return doubt{fmt.Sprintf(format, amount(growth.Value), amount(least)), runLonger}
	case growth.High >= least:
		const format = "the new run rules out only growth over %s, and the old leak may be as little as %s"
		return doubt{fmt.Sprintf(format, amount(growth.High), amount(least)), runLonger}
	}
	return doubt{}
}
