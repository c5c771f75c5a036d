// Package fleet takes the results of many nodes together: which findings follow
// the driver, which nodes stand out, and what got worse between two fleets. It
// is pure, works from the findings as they stand, and never changes one.
package fleet

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/across/compare"
	"github.com/gpusoak/gpusoak/harness/result"
)

// Of judges a fleet. No two members have the same name.
func Of(members []Member) *result.Fleet {
	f := &result.Fleet{Version: result.Version, Kind: "fleet", Complete: len(members) > 0}
	onHardware := slices.ContainsFunc(members, func(m Member) bool { return m.Result != nil && !m.Result.Simulated })
	var verdicts []result.Verdict
	for _, m := range members {
		n := m.node(onHardware)
		f.Nodes = append(f.Nodes, n)
		verdicts = append(verdicts, n.Verdict)
		f.Complete = f.Complete && finished(&n)
		if hasResult(&n) && n.Result.Simulated {
			f.Simulated = true
		}
	}
	slices.SortFunc(f.Nodes, func(a, b result.FleetNode) int { return strings.Compare(a.Name, b.Name) })
	f.Verdict = compare.Worst(verdicts...)
	f.Groups = groups(f.Nodes)
	addPassedCalls(f.Nodes)
	f.Findings = findings(f.Nodes)
	f.Outliers = outliers(f.Nodes)
	f.Calls = callDifferences(f.Nodes)
	packSurveys(f)
	return f
}

// test is what nodes must have run for one's result to say anything about another's.
type test struct {
	scenario  string
	simulated bool
}

func testOf(n *result.FleetNode) test { return test{n.Result.Run.Scenario, n.Result.Simulated} }

func (t test) String() string {
	if t.simulated {
		return t.scenario + " on the simulator"
	}
	return t.scenario
}

// platform is a driver version on a GPU model. The zero value is a run that used no GPU.
type platform struct{ driver, model string }

func platformOf(n *result.FleetNode) platform { return platform{n.Driver, n.Model} }

func (p platform) String() string {
	if p == (platform{}) {
		return "No GPU"
	}
	return p.model + " on " + p.driver
}

// groups counts the verdicts of each test on each platform.
func groups(nodes []result.FleetNode) []result.Group {
	all := []result.Group{}
	for _, sameTest := range groupBy(nodesWhere(nodes, hasResult), testOf) {
		for _, samePlatform := range groupBy(sameTest, platformOf) {
			counts := map[result.Verdict]int{}
			for _, n := range samePlatform {
				counts[n.Verdict]++
			}
			first := samePlatform[0]
			all = append(all, result.Group{
				Driver:       first.Driver,
				Model:        first.Model,
				Scenario:     first.Result.Run.Scenario,
				Simulated:    first.Result.Simulated,
				Failed:       counts[result.Fail],
				Inconclusive: counts[result.Inconclusive],
				Passed:       counts[result.Pass],
			})
		}
	}
	slices.SortStableFunc(all, func(a, b result.Group) int {
		return cmp.Or(byVersion(a.Driver, b.Driver), cmp.Compare(a.Model, b.Model), cmp.Compare(a.Scenario, b.Scenario))
	})
	return all
}

// byVersion puts 535.54.03 before 535.104.12.
func byVersion(a, b string) int {
	return slices.CompareFunc(strings.Split(a, "."), strings.Split(b, "."), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(a), len(b)), strings.Compare(a, b))
	})
}
