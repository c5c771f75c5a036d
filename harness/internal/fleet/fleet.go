// Package fleet takes the results of many nodes together: which findings follow
// the driver, which nodes stand out, and what got worse between two fleets. It
// is pure, works from the findings as they stand, and never changes one.
package fleet

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/checks"
	"github.com/gpusoak/gpusoak/harness/result"
)

// Of judges a fleet. No two members have the same name.
func Of(members []Member) *result.Fleet {
	f := &result.Fleet{Version: result.Version, Kind: "fleet", Complete: len(members) > 0, Findings: []result.FleetFinding{}}
	onHardware := slices.ContainsFunc(members, func(m Member) bool { return m.Result != nil && !m.Result.Simulated })
	var verdicts []result.Finding
	for _, m := range members {
		n := m.node(onHardware)
		f.Nodes, verdicts = append(f.Nodes, n), append(verdicts, result.Finding{Verdict: n.Verdict})
		f.Complete = f.Complete && finished(&n)
		f.Simulated = f.Simulated || n.Result != nil && n.Result.Simulated
	}
	slices.SortFunc(f.Nodes, func(a, b result.FleetNode) int { return strings.Compare(a.Name, b.Name) })
	f.Verdict, f.Groups = checks.Overall(verdicts), groups(f.Nodes)
	return f
}

// trial is what nodes must share for one's result to say anything of another's.
type trial struct {
	scenario  string
	simulated bool
}

func trialOf(n *result.FleetNode) trial { return trial{n.Result.Run.Scenario, n.Result.Simulated} }

// makeup is what nodes are grouped by.
type makeup struct{ driver, model string }

func makeupOf(n *result.FleetNode) makeup { return makeup{n.Driver, n.Model} }

func groups(nodes []result.FleetNode) []result.Group {
	type key struct {
		trial
		makeup
	}
	all := map[key]result.Group{}
	for i := range nodes {
		n := &nodes[i]
		if n.Result == nil {
			continue
		}
		k := key{trialOf(n), makeupOf(n)}
		g := all[k]
		g.Driver, g.Model, g.Scenario, g.Simulated = k.driver, k.model, k.scenario, k.simulated
		switch n.Verdict {
		case result.Fail:
			g.Failed++
		case result.Pass:
			g.Passed++
		default:
			g.Inconclusive++
		}
		all[k] = g
	}
	return slices.SortedFunc(maps.Values(all), func(a, b result.Group) int {
		return cmp.Or(byVersion(a.Driver, b.Driver), strings.Compare(a.Model, b.Model), strings.Compare(a.Scenario, b.Scenario), falseFirst(a.Simulated, b.Simulated))
	})
}

// byVersion puts 535.54.03 before 535.104.12.
func byVersion(a, b string) int {
	return slices.CompareFunc(strings.Split(a, "."), strings.Split(b, "."), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
	})
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}
