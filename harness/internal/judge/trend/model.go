package trend

import (
	"math"
	"math/bits"
)

const (
	// tailDegrees gives the noise of a step tails heavy enough that one
	// unrelated jump does not choose the model.
	tailDegrees = 3
	// leastNoise, as a share of the mean step, allows for growth that lands a
	// little late, in the next phase.
	leastNoise = 0.1
	// reweightings is enough for the costs to settle within a percent.
	reweightings = 8
	// collinear is the unexplained share of a trigger's events under which the
	// other triggers stand in for it.
	collinear = 0.01
)

// lumpiness is a step's standard deviation as a share of its expected growth,
// from an exact leak to one that an allocator serves in large blocks.
var lumpiness = [...]float64{0, 0.3, 0.8}

// triggerSet has a bit for each index of triggers.
type triggerSet uint

func only(j int) triggerSet         { return 1 << j }
func (s triggerSet) has(j int) bool { return s&only(j) != 0 }
func (s triggerSet) size() int      { return bits.OnesCount(uint(s)) }

func (s triggerSet) members() (members []int) {
	for j := range triggers {
		if s.has(j) {
			members = append(members, j)
		}
	}
	return members
}

// exercised are the triggers that had any event.
func (l ledger) exercised() (set triggerSet) {
	for j, n := range l.total().events {
		if n > 0 {
			set |= only(j)
		}
	}
	return set
}

// model explains each step as a cost for every event of some triggers.
type model struct {
	set          triggerSet
	costs        events
	noise, lumps float64
	deviance     float64
}

func (m *model) expected(s step) (growth float64) {
	for j, cost := range m.costs {
		growth += cost * s.events[j]
	}
	return growth
}

func (m *model) variance(s step) float64 {
	lump := m.lumps * m.expected(s)
	return m.noise*m.noise + lump*lump
}

func (m *model) precision(s step) float64 { return 1 / m.variance(s) }

func (m *model) surprise(s step) float64 {
	miss := s.growth - m.expected(s)
	return miss * miss / m.variance(s) / tailDegrees
}

// fitModel finds the likeliest positive costs and noise. The deviance is
// infinite when there are none.
func fitModel(l ledger, set triggerSet, quantum float64) model {
	var largest float64
	for _, round := range l {
		for _, s := range round {
			largest = max(largest, math.Abs(s.growth))
		}
	}
	least := max(quantum/2, leastNoise*math.Abs(l.total().growth)/float64(len(l)*len(l[0])))
	best := model{set: set, noise: least, deviance: math.Inf(1)}
	for _, lumps := range lumpiness {
		for noise := least; noise <= max(largest, least); noise *= math.Sqrt2 {
			if m := (model{set: set, noise: noise, lumps: lumps}); m.settle(l) && m.deviance < best.deviance {
				best = m
			}
		}
	}
	return best
}

// settle fits the costs by reweighted least squares.
func (m *model) settle(l ledger) bool {
	weight := m.precision
	for range reweightings {
		costs, ok := solve(l, m.set, weight)
		if !ok {
			return false
		}
		m.costs = costs
		weight = func(s step) float64 { return m.precision(s) / (1 + m.surprise(s)) }
	}
	for j, cost := range m.costs {
		if m.set.has(j) && cost <= 0 {
			return false
		}
	}
	for _, round := range l {
		for _, s := range round {
			m.deviance += math.Log(m.variance(s)) + (tailDegrees+1)*math.Log1p(m.surprise(s))
		}
	}
	return true
}

// solve is weighted least squares through the origin. It fails when the
// triggers' events move together.
func solve(l ledger, set triggerSet, weight func(step) float64) (costs events, ok bool) {
	var normal [len(triggers)]events
	for _, round := range l {
		for _, s := range round {
			w := weight(s)
			for i, x := range s.events {
				if !set.has(i) {
					continue
				}
				costs[i] += w * x * s.growth
				for j, y := range s.events {
					normal[i][j] += w * x * y
				}
			}
		}
	}
	original := normal
	for i := range normal {
		if !set.has(i) {
			continue
		}
		if normal[i][i] <= collinear*original[i][i] {
			return events{}, false
		}
		eliminate(&normal, &costs, i)
	}
	return costs, true
}

// eliminate is one Gauss-Jordan step.
func eliminate(normal *[len(triggers)]events, right *events, i int) {
	pivot := normal[i][i]
	for j := range normal[i] {
		normal[i][j] /= pivot
	}
	right[i] /= pivot
	for k := range normal {
		if factor := normal[k][i]; k != i {
			for j := range normal[k] {
				normal[k][j] -= factor * normal[i][j]
			}
			right[k] -= factor * right[i]
		}
	}
}
