// Package fleet takes the results of many nodes together: which findings follow
// the driver, which nodes stand out, and what got worse between two fleets. It
// is pure, works from the findings as they stand, and never changes one.
package fleet

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/judge/checks"
	"github.com/gpusoak/gpusoak/harness/result"
)

// Of judges a fleet. No two members have the same name.
func Of(members []Member) *result.Fleet {
	f := &result.Fleet{Version: result.Version, Kind: "fleet", Complete: len(members) > 0}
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
	f.Findings, f.Outliers = findings(f.Nodes), outliers(f.Nodes)
	return f
}

// trial is what nodes must share for one's result to say anything of another's.
type trial struct {
	scenario  string
	simulated bool
}

func trialOf(n *result.FleetNode) trial { return trial{n.Result.Run.Scenario, n.Result.Simulated} }

func (t trial) String() string {
	if t.simulated {
		return t.scenario + " on the simulator"
	}
	return t.scenario
}

// makeup is what nodes are grouped by.
type makeup struct{ driver, model string }

func makeupOf(n *result.FleetNode) makeup { return makeup{n.Driver, n.Model} }

func (m makeup) String() string {
	if m == (makeup{}) {
		return "No GPU"
	}
	return m.model + " on " + m.driver
}

func groups(nodes []result.FleetNode) []result.Group {
	all := []result.Group{}
	for _, tried := range partition(where(nodes, hasResult), trialOf) {
		for _, alike := range partition(tried, makeupOf) {
			count := func(v result.Verdict) int {
				return len(keep(alike, func(n *result.FleetNode) bool { return n.Verdict == v }))
			}
			n := alike[0]
			all = append(all, result.Group{
				Driver: n.Driver, Model: n.Model, Scenario: n.Result.Run.Scenario, Simulated: n.Result.Simulated,
				Failed: count(result.Fail), Inconclusive: count(result.Inconclusive), Passed: count(result.Pass),
			})
		}
	}
	slices.SortStableFunc(all, func(a, b result.Group) int {
		return cmp.Or(byVersion(a.Driver, b.Driver), strings.Compare(a.Model, b.Model), strings.Compare(a.Scenario, b.Scenario))
	})
	return all
}

// byVersion puts 535.54.03 before 535.104.12.
func byVersion(a, b string) int {
	return slices.CompareFunc(strings.Split(a, "."), strings.Split(b, "."), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
	})
}
