package fleet

import (
	"cmp"
	"math"
	"slices"

	"github.com/gpusoak/gpusoak/harness/result"
)

const (
	// z makes the interval of a failure rate a 99% one. Two such intervals part
	// by chance so rarely that a report may ask it of dozens of findings.
	z = 2.576
	// leastRatio is how many times more often a check must fail. In a large
	// fleet, a difference that is certain may still be too small to blame.
	leastRatio = 3
	// severalNodes is the fewest that are unlikely to share a fault of their own.
	severalNodes = 3
)

// tally counts the nodes that settled a question.
type tally struct{ failed, passed int }

func (t tally) total() int    { return t.failed + t.passed }
func (t tally) rate() float64 { return float64(t.failed) / float64(t.total()) }

// bounds is Wilson's interval of the rate.
func (t tally) bounds() (low, high float64) {
	n, p := float64(t.total()), t.rate()
	centre, margin := p+z*z/(2*n), z*math.Sqrt(p*(1-p)/n+z*z/(4*n*n))
	return (centre - margin) / (1 + z*z/n), (centre + margin) / (1 + z*z/n)
}

// worseThan takes all against none at any size, since a driver's faults do not
// come and go. Anything less clear needs numbers.
func (t tally) worseThan(other tally) bool {
	low, _ := t.bounds()
	_, high := other.bounds()
	return t.passed == 0 && other.failed == 0 || low > high && t.rate() >= leastRatio*other.rate()
}

// cell is the tally of one driver on one model. It is never empty.
type cell struct {
	makeup
	tally
}

func driverOf(c cell) string { return c.driver }
func modelOf(c cell) string  { return c.model }

func cellsOf(settled []answer) []cell {
	var cells []cell
	for _, alike := range partition(settled, func(a answer) makeup { return makeupOf(a.node) }) {
		failed := len(with(alike, result.Fail))
		cells = append(cells, cell{makeupOf(alike[0].node), tally{failed, len(alike) - failed}})
	}
	return cells
}

func pool(cells []cell) (sum tally) {
	for _, c := range cells {
		sum.failed, sum.passed = sum.failed+c.failed, sum.passed+c.passed
	}
	return sum
}

func distinct(cells []cell, of func(cell) string) []string {
	var values []string
	for _, c := range cells {
		values = append(values, of(c))
	}
	slices.SortFunc(values, byVersion)
	return slices.Compact(values)
}

// split finds the most cells that are each worse than the rest together.
func split(cells []cell) (bad, clean []cell) {
	cells = slices.Clone(cells)
	slices.SortStableFunc(cells, func(a, b cell) int { return cmp.Compare(b.rate(), a.rate()) })
	for k := len(cells) - 1; k > 0; k-- {
		rest := pool(cells[k:])
		if !slices.ContainsFunc(cells[:k], func(c cell) bool { return !c.worseThan(rest) }) {
			return cells[:k], cells[k:]
		}
	}
	return nil, nil
}

// contrast splits the cells that share what is held, so that only what is varied
// can explain it. A suspect that accounts for under half of the failures is
// dropped: among many small groups, a flaky check parts some by chance.
func contrast(all []cell, held, varied func(cell) string) (suspects []string, bad, clean []cell) {
	for _, alike := range partition(all, held) {
		worse, better := split(alike)
		bad, clean = append(bad, worse...), append(clean, better...)
	}
	suspects = distinct(bad, varied)
	explained := pool(keep(all, func(c cell) bool { return slices.Contains(suspects, varied(c)) }))
	if 2*explained.failed < pool(all).failed {
		return nil, nil, nil
	}
	return suspects, bad, clean
}

// blame is what a failure follows.
type blame struct {
	cause           result.Cause
	drivers, models []string
	bad, clean      []cell // that showed it, if any did
	why             string // it is confounded
}

// attribute takes cells of which at least one has a failure.
func attribute(all []cell) blame {
	if pool(all).passed == 0 {
		return blame{cause: result.FollowsAll}
	}
	drivers, badDrivers, cleanDrivers := contrast(all, modelOf, driverOf)
	models, badModels, cleanModels := contrast(all, driverOf, modelOf)
	b := blame{drivers: drivers, models: models, bad: slices.Concat(badDrivers, badModels), clean: slices.Concat(cleanDrivers, cleanModels)}
	switch {
	case drivers != nil && models != nil:
		b.cause = result.FollowsBoth
	case drivers != nil:
		b.cause = result.FollowsDriver
	case models != nil:
		b.cause = result.FollowsModel
	default:
		b.cause = result.FollowsNodes
		if _, b.bad, b.clean = contrast(all, func(cell) string { return "" }, cell.String); b.bad != nil {
			b.cause, b.why = result.Confounded, "the driver and the GPU model differ together; run one model on both drivers"
		}
	}
	return b
}

func (b blame) failing(failed []answer) []answer { return within(failed, b.bad) }
func (b blame) passing(passed []answer) []answer { return within(passed, b.clean) }

// within keeps the answers from some cells, or all of them when none is singled out.
func within(all []answer, cells []cell) []answer {
	return keep(all, func(a answer) bool {
		return len(cells) == 0 || slices.ContainsFunc(cells, func(c cell) bool { return c.makeup == makeupOf(a.node) })
	})
}
