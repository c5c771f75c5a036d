package trend

import (
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
	"github.com/gpusoak/gpusoak/harness/internal/series"
)

// plateau is the evidence for plateauRules. A caching allocator takes a new block for each
// request that is larger than any before, so its steps get rarer and never quite end. One late
// step after several earlier ones is then no sign of a leak, and the series is judged again without it.
type plateau struct {
	in      *input
	samples fit.Points
	outcome Outcome
	step    float64
	// withoutStep is the zero outcome unless there was cause to judge again.
	withoutStep Outcome
}

func newPlateau(o Outcome, samples fit.Points, in *input) plateau {
	p := plateau{in: in, samples: samples, outcome: o}
	if !in.metric.Cached || o.Verdict != Inconclusive {
		return p
	}
	half := max(1, samples.Index(samples.End()-halfShare*samples.Span()))
	if in.WarmUpRises+series.Rises(samples.Y[:half]) < fewestCacheSteps {
		return p
	}
	from, to := largestRise(samples.Y, half)
	p.step = samples.Y[to] - samples.Y[from]
	if p.step <= 0 || p.step > largestCacheStep*samples.Y[from] {
		return p
	}
	lowered := fit.Points{T: samples.T, Y: slices.Clone(samples.Y)}
	for i := from + 1; i < lowered.Len(); i++ {
		lowered.Y[i] -= samples.Y[min(i, to)] - samples.Y[from]
	}
	p.withoutStep = judgeByLoad(lowered, in)
	return p
}

// largestRise finds the largest step from an index on. One request can take blocks on both sides of a sample.
func largestRise(values []float64, first int) (from, to int) {
	for i := first; i < len(values); i++ {
		before := max(i-2, first-1)
		if values[i]-values[before] > values[to]-values[from] {
			from = before
			to = i
		}
	}
	return from, to
}

func (p plateau) leaksWithoutStep() bool { return p.withoutStep.Verdict == Leak }

func (p plateau) measuredWithoutStep() Outcome {
	o := p.withoutStep
	o.CacheStep = p.step
	o.ByPhase = p.outcome.ByPhase
	return o
}

// levelWithoutStep does not hold for a table that doubles, or for a step that a budget does not cover.
func (p plateau) levelWithoutStep() bool {
	// With no load to judge it by, the inconclusive outcome is already the one against time.
	hasLoad := len(p.in.Rests) > 0 || p.in.hasTotals()
	if p.withoutStep.Verdict != Stable || hasLoad && judgeTime(p.samples, p.in).Verdict == Leak {
		return false
	}
	o := p.passed()
	overBudget := func(cost Cost) bool {
		trigger := slices.IndexFunc(p.in.triggers, func(t catalog.Trigger) bool { return t.Name == cost.Trigger })
		budget := p.in.eventBudgets[trigger]
		return budget > 0 && cost.PerEvent.High > budget
	}
	return !slices.ContainsFunc(o.Costs, overBudget) && (p.in.hourlyBudget == 0 || o.RulesOut <= p.in.hourlyBudget)
}

// passed rules out only what is faster than such a step in every half of the run, since a leak may come that way.
func (p plateau) passed() Outcome {
	o := p.measuredWithoutStep()
	o.Level = p.outcome.Level
	o.Fit = nil
	o.Creeping = false
	o.RulesOut += p.step / (halfShare * p.samples.Span())
	o.Costs = slices.Clone(o.Costs)
	for i := range o.Costs {
		o.Costs[i].PerEvent.High += p.step / (halfShare * o.Costs[i].events)
	}
	return o.needing(0)
}
