package trend

import (
	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
	"github.com/gpusoak/gpusoak/harness/internal/series"
)

// margins are the catalog's margins as they apply to one series, in its unit.
type margins struct {
	quantum float64
	level   float64
	leak    float64 // the least growth that is a leak
	stable  float64 // the growth that a pass must exclude
	step    float64 // the least rise that is a step
}

func newMargins(m catalog.Margins, level, quantum float64) margins {
	rounding := leastQuanta * quantum
	return margins{
		quantum: quantum,
		level:   level,
		leak:    max(m.Leak, m.LeakShare*level, rounding),
		stable:  max(m.Stable, m.StableShare*level, rounding),
		step:    m.Step,
	}
}

// marginsOf gives the margins for some of the series' samples, whatever its budget.
func (in *input) marginsOf(samples fit.Points) margins {
	level := samples.Level()
	level = min(max(level, in.Level), level+mostUnjudged)
	return newMargins(in.metric.Margins, level, in.Quantum)
}

// Margins gives the least growth that is a leak in a series at some level, and the growth that a pass must exclude.
func Margins(s series.Series, level float64) (leak, stable float64) {
	m := newMargins(s.Metric.Describe().Margins, level, s.Quantum)
	return m.leak, m.stable
}

// allowing replaces the margins by the growth that a budget allows.
func (m margins) allowing(growth float64) margins {
	m.stable = growth
	m.leak = max(growth, m.rounding())
	return m
}

// rounding is the least growth that cannot be an effect of rounding.
func (m margins) rounding() float64 { return leastQuanta * m.quantum }

// hidden is the growth that rounding, or an allocator's spare room, can absorb unseen.
func (m margins) hidden() float64 { return max(m.quantum, m.step) }

// Reach is roughly the slowest leak of memory, in bytes per hour, that a run of
// these hours and samples can find in a process of this size. It is zero when
// the run is too short to find any.
func Reach(hours float64, samples int, level float64) float64 {
	if hours <= 0 || samples < FewestSamples {
		return 0
	}
	// The margin must be cleared within the last half, and by more when that has few samples.
	headroom := fit.Penalty(max(samples/2, FewestSamples))
	return headroom * newMargins(catalog.Memory.Describe().Margins, level, 0).leak / (halfShare * hours)
}

// hoursForSlowLeak is the run length that would tighten a pass's bound to
// SlowLeak, or zero if there is no call for that. It takes the bound to shrink in
// proportion to the length: independent noise would do better, but a floor's seldom is.
func (in *input) hoursForSlowLeak(bound, hours float64) float64 {
	if !in.inBytes() || in.hourlyBudget > 0 || bound <= SlowLeak {
		return 0
	}
	return hours * bound / SlowLeak
}

// rerunForBudget is how many times longer a run must be for its bound to come
// down to the budget or, if the estimate holds up, to clear it.
func rerunForBudget(estimate, bound, budget float64) float64 {
	noise := bound - estimate
	gap := max(budget-estimate, estimate-budget, budget/mostRerun)
	return max(noise/gap, leastRerun)
}
