package fit

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/lapack64"
)

// Model explains each change as a cost for every event of some triggers, plus heavy-tailed noise.
type Model struct {
	Triggers Set
	// Costs has the growth per event of each of Triggers, in the same order.
	Costs []float64
	// Noise is the scale of the noise in a change that has no expected growth.
	Noise float64
	// Deviance is minus twice the log likelihood, up to a constant. It is
	// infinite when no positive costs fit.
	Deviance float64

	lumpiness float64
}

// Expected is the growth that the model predicts from a change's events.
func (m *Model) Expected(c Change) (growth float64) {
	for i, trigger := range m.Triggers {
		growth += m.Costs[i] * c.Events[trigger]
	}
	return growth
}

func (m *Model) variance(c Change) float64 {
	lump := m.lumpiness * m.Expected(c)
	return m.Noise*m.Noise + lump*lump
}

func (m *Model) precision(c Change) float64 { return 1 / m.variance(c) }

// misfit is a change's squared error, as it enters the density of Student's t.
func (m *Model) misfit(c Change) float64 {
	miss := c.Growth - m.Expected(c)
	return miss * miss / m.variance(c) / tailDegrees
}

// Models fits sets of one to most of the exercised triggers, the smaller sets
// first. Every trigger is tried alone, and a larger set extends one of the best
// smaller ones, so the work grows only in proportion to the number of triggers.
func (r Rounds) Models(most int, quantum float64) []*Model {
	exercised := r.Exercised()
	var models []*Model
	smaller := []Set{nil}
	for range most {
		var fitted []*Model
		for _, set := range extend(smaller, exercised) {
			fitted = append(fitted, r.Model(set, quantum))
		}
		models = append(models, fitted...)

		slices.SortStableFunc(fitted, func(a, b *Model) int { return cmp.Compare(a.Deviance, b.Deviance) })
		smaller = nil
		for _, model := range fitted[:min(len(fitted), searchWidth)] {
			smaller = append(smaller, model.Triggers)
		}
	}
	return models
}

// extend gives every set that is one of the sets plus one of the triggers, in order and once each.
func extend(sets []Set, triggers Set) []Set {
	var larger []Set
	for _, set := range sets {
		for _, trigger := range triggers {
			if !set.Has(trigger) {
				larger = append(larger, set.With(trigger))
			}
		}
	}
	slices.SortFunc(larger, slices.Compare)
	return slices.CompactFunc(larger, slices.Equal)
}

// Model finds the likeliest positive costs of a set of triggers, and the
// likeliest noise. The empty set is the model of no growth.
func (r Rounds) Model(triggers Set, quantum float64) *Model {
	changes := slices.Concat(r...)
	least := max(quantum/2, leastNoise*math.Abs(r.Total().Growth)/float64(len(changes)))
	most := least
	for _, change := range changes {
		most = max(most, math.Abs(change.Growth))
	}
	noCosts := make([]float64, len(triggers))
	best := Model{Triggers: triggers, Costs: noCosts, Noise: least, Deviance: math.Inf(1)}
	for _, lumps := range lumpiness {
		for noise := least; noise <= most; noise *= math.Sqrt2 {
			model := Model{Triggers: triggers, Costs: noCosts, Noise: noise, lumpiness: lumps}
			if model.fitCosts(changes) && model.Deviance < best.Deviance {
				best = model
			}
		}
	}
	return &best
}

// fitCosts sets the costs and the deviance by iteratively reweighted least
// squares. It fails unless every cost comes out positive.
func (m *Model) fitCosts(changes []Change) bool {
	weight := m.precision
	robustWeight := func(c Change) float64 { return m.precision(c) / (1 + m.misfit(c)) }
	for range reweightings {
		costs, ok := leastSquares(changes, m.Triggers, weight)
		if !ok {
			return false
		}
		m.Costs = costs
		weight = robustWeight
	}
	if slices.ContainsFunc(m.Costs, func(cost float64) bool { return cost <= 0 }) {
		return false
	}
	for _, change := range changes {
		m.Deviance += math.Log(m.variance(change)) + (tailDegrees+1)*math.Log1p(m.misfit(change))
	}
	return true
}

// CostEstimates gives each round's estimate of a trigger's cost, fitted beside
// the model's triggers, as jackknife pseudo-values. It is nil when the rounds
// cannot tell the trigger from those others.
func (r Rounds) CostEstimates(trigger int, m *Model) []float64 {
	triggers := m.Triggers.With(trigger)
	at := slices.Index(triggers, trigger)
	whole, ok := leastSquares(slices.Concat(r...), triggers, m.precision)
	if !ok {
		return nil
	}
	if len(r) == 1 {
		return []float64{whole[at]}
	}
	n := float64(len(r))
	estimates := make([]float64, len(r))
	for i := range r {
		others := slices.Concat(r[:i], r[i+1:])
		without, ok := leastSquares(slices.Concat(others...), triggers, m.precision)
		if !ok {
			return nil
		}
		estimates[i] = n*whole[at] - (n-1)*without[at]
	}
	return estimates
}

// leastSquares fits a cost for each trigger, with weights and no intercept. It
// fails when the triggers' events move together.
func leastSquares(changes []Change, triggers Set, weight func(Change) float64) (costs []float64, ok bool) {
	n := len(triggers)
	if n == 0 {
		return nil, true
	}
	normal := blas64.Symmetric{Uplo: blas.Upper, N: n, Stride: n, Data: make([]float64, n*n)}
	costs = make([]float64, n)
	for _, change := range changes {
		w := weight(change)
		for i, trigger := range triggers {
			weighted := w * change.Events[trigger]
			costs[i] += weighted * change.Growth
			for j := i; j < n; j++ {
				normal.Data[i*n+j] += weighted * change.Events[triggers[j]]
			}
		}
	}
	original := slices.Clone(normal.Data)
	cholesky, ok := lapack64.Potrf(normal)
	if !ok {
		return nil, false
	}
	for i := range n {
		// The squared pivot is the part of a trigger's events that the earlier triggers do not explain.
		pivot := cholesky.Data[i*n+i]
		if pivot*pivot <= collinear*original[i*n+i] {
			return nil, false
		}
	}
	lapack64.Potrs(cholesky, blas64.General{Rows: n, Cols: 1, Stride: 1, Data: costs})
	return costs, true
}
