package fleet

import (
	"cmp"
	"math"
	"slices"

	"github.com/gpusoak/gpusoak/harness/result"
)

const (
	// z makes the interval of a failure rate a 99% one. Two such intervals are apart by
	// chance so rarely that a report can test dozens of findings.
	z = 2.576
	// leastRatio is how many times more often a check must fail. In a large
	// fleet, a difference that is certain may still be too small to blame.
	leastRatio = 3
	// severalNodes is the fewest that are unlikely to share a fault of their own.
	severalNodes = 3
)

// tally counts the nodes that failed and passed a check. Inconclusive ones are not counted.
type tally struct{ failed, passed int }

func (t tally) total() int           { return t.failed + t.passed }
func (t tally) failureRate() float64 { return float64(t.failed) / float64(t.total()) }

// bounds is Wilson's interval of the failure rate.
func (t tally) bounds() (low, high float64) {
	n := float64(t.total())
	p := t.failureRate()
	centre := p + z*z/(2*n)
	margin := z * math.Sqrt(p*(1-p)/n+z*z/(4*n*n))
	divisor := 1 + z*z/n
	return (centre - margin) / divisor, (centre + margin) / divisor
}

// worseThan reports whether t fails clearly more often. All failing against none is
// enough at any size, since a driver's faults do not come and go.
// Otherwise the two failure rates are compared statistically.
func (t tally) worseThan(other tally) bool {
	if t.passed == 0 && other.failed == 0 {
		return true
	}
	low, _ := t.bounds()
	_, otherHigh := other.bounds()
	return low > otherHigh && t.failureRate() >= leastRatio*other.failureRate()
}

// cell is the tally of one platform. It is never empty.
type cell struct {
	platform
	tally
}

func driverOf(c cell) string { return c.driver }
func modelOf(c cell) string  { return c.model }

// cellsOf takes findings that failed or passed.
func cellsOf(findings []nodeFinding) []cell {
	var cells []cell
	for _, same := range groupBy(findings, func(f nodeFinding) platform { return platformOf(f.node) }) {
		failed := len(withVerdict(same, result.Fail))
		cells = append(cells, cell{platformOf(same[0].node), tally{failed: failed, passed: len(same) - failed}})
	}
	return cells
}

func sum(cells []cell) tally {
	var total tally
	for _, c := range cells {
		total.failed += c.failed
		total.passed += c.passed
	}
	return total
}

// distinct lists the cells' drivers or models, each once.
func distinct(cells []cell, value func(cell) string) []string {
	var values []string
	for _, c := range cells {
		values = append(values, value(c))
	}
	slices.SortFunc(values, byVersion)
	return slices.Compact(values)
}

// split is cells that fail clearly more often, and the cells that they were compared with.
// Both are empty when no cell stands out.
type split struct{ bad, clean []cell }

func (s split) plus(other split) split {
	return split{bad: slices.Concat(s.bad, other.bad), clean: slices.Concat(s.clean, other.clean)}
}

// splitByRate finds the most cells that are each worse than the rest together.
func splitByRate(cells []cell) split {
	cells = slices.SortedStableFunc(slices.Values(cells), func(a, b cell) int {
		return cmp.Compare(b.failureRate(), a.failureRate())
	})
	for k := len(cells) - 1; k > 0; k-- {
		rest := sum(cells[k:])
		if !slices.ContainsFunc(cells[:k], func(c cell) bool { return !c.worseThan(rest) }) {
			return split{bad: cells[:k], clean: cells[k:]}
		}
	}
	return split{}
}

// suspects compares cells only with those that share what is fixed, so that only what is
// varied can explain a difference. It gives the varied values of the bad cells, or nothing if they
// account for under half of the failures: among many small groups, a flaky check splits some by chance.
func suspects(all []cell, fixed, varied func(cell) string) (values []string, evidence split) {
	for _, same := range groupBy(all, fixed) {
		evidence = evidence.plus(splitByRate(same))
	}
	values = distinct(evidence.bad, varied)
	explained := sum(filter(all, func(c cell) bool { return slices.Contains(values, varied(c)) }))
	if 2*explained.failed < sum(all).failed {
		return nil, split{}
	}
	return values, evidence
}

// blame is what a failure follows, with the cells that showed it.
type blame struct {
	cause           result.Cause
	drivers, models []string
	split
	// whyConfounded completes "The cause cannot be named, as ...".
	whyConfounded string
}

func (b blame) namesPlatform() bool { return len(b.drivers)+len(b.models) > 0 }

// blameFor takes cells of which at least one has a failure.
func blameFor(all []cell) blame {
	if sum(all).passed == 0 {
		return blame{cause: result.FollowsAll}
	}
	drivers, byDriver := suspects(all, modelOf, driverOf)
	models, byModel := suspects(all, driverOf, modelOf)
	b := blame{drivers: drivers, models: models, split: byDriver.plus(byModel)}
	switch {
	case drivers != nil && models != nil:
		b.cause = result.FollowsBoth
	case drivers != nil:
		b.cause = result.FollowsDriver
	case models != nil:
		b.cause = result.FollowsModel
	default:
		// Neither explains it alone. Platforms may still differ when nothing is held fixed.
		b.cause = result.FollowsNodes
		_, b.split = suspects(all, func(cell) string { return "" }, cell.String)
		if b.bad != nil {
			b.cause = result.Confounded
			b.whyConfounded = "the driver and the GPU model differ together; run one model on both drivers"
		}
	}
	return b
}

// inCells keeps the findings from some cells, or all of them when no cell is given.
func inCells(all []nodeFinding, cells []cell) []nodeFinding {
	if len(cells) == 0 {
		return all
	}
	return filter(all, func(f nodeFinding) bool {
		return slices.ContainsFunc(cells, func(c cell) bool { return c.platform == platformOf(f.node) })
	})
}
