package fleet

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

// outliers are sought among nodes of one kind and driver.
func outliers(nodes []result.FleetNode) []result.Outlier {
	type likeness struct {
		kind
		driver string
	}
	var all []result.Outlier
	for _, alike := range partition(where(nodes, finished), func(n *result.FleetNode) likeness { return likeness{kindOf(n), n.Driver} }) {
		if len(alike) < leastPeers {
			continue
		}
		p := newPeers(alike)
		for _, n := range alike {
			for _, c := range keep(p.hold(n, "a typical node like it"), func(c result.Change) bool { return c.Direction == result.Worse }) {
				if t, ofRun := p.tallies[questionOf(&c.Finding)]; ofRun {
					if t.rate() > oddShare {
						continue
					}
					c.Summary = fmt.Sprintf("It fails, and %s like it pass.", words.Count(t.passed, "node"))
				}
				all = append(all, result.Outlier{Node: n.Name, Check: c.Check, Subject: c.Subject, Metric: c.Metric, Summary: c.Summary})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b result.Outlier) int { return cmp.Compare(a.Node, b.Node) })
	return all
}
