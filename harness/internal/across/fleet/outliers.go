package fleet

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

// outliers are sought among the nodes of one class that have the same driver.
func outliers(nodes []result.FleetNode) []result.Outlier {
	type classAndDriver struct {
		class
		driver string
	}
	groupOf := func(n *result.FleetNode) classAndDriver { return classAndDriver{classOf(n), n.Driver} }

	var all []result.Outlier
	for _, group := range groupBy(nodesWhere(nodes, finished), groupOf) {
		if len(group) < leastNodes {
			continue
		}
		ref := newReference(group)
		for _, n := range group {
			all = append(all, ref.outliersOf(n)...)
		}
	}
	slices.SortStableFunc(all, func(a, b result.Outlier) int { return cmp.Compare(a.Node, b.Node) })
	return all
}

// outliersOf lists the ways in which one of the reference's own nodes is worse than the rest.
func (ref *reference) outliersOf(n *result.FleetNode) []result.Outlier {
	var all []result.Outlier
	for _, c := range ref.changes(n, "a typical node like it") {
		if c.Direction != result.Worse {
			continue
		}
		counts, isVerdict := ref.tallies[keyOf(&c.Finding)]
		if isVerdict {
			if counts.failureRate() > outlierShare {
				continue
			}
			c.Summary = fmt.Sprintf("It fails, and %s like it pass.", words.Count(counts.passed, "node"))
		}
		all = append(all, result.Outlier{
			Node:    n.Name,
			Check:   c.Check,
			Subject: c.Subject,
			Metric:  c.Metric,
			Summary: c.Summary,
		})
	}
	return all
}
