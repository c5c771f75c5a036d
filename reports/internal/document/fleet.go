package document

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/result"
)

// OfFleet is the report of a fleet.
func OfFleet(f *result.Fleet, layout Layout) Document {
	most := layout.limits()
	if layout.Format == HTML {
		// The page links to every node, however many there are.
		most.nodes = max(most.nodes, len(f.Nodes))
		most.rows = most.nodes
	}
	m := multiRun{
		name:   onScenarios(f, count(len(f.Nodes), "node")),
		status: verdictStatus(f.Verdict),
		tally:  nodeTally(f),
	}
	m.addFleetCaveats(f)
	for _, finding := range f.Findings {
		m.entries = append(m.entries, newEntry(finding.Finding, findingTitle(finding.Finding)))
	}
	m.sortEntries()

	nodes := worstFirst(f)
	m.entries = append(m.entries, nodeEntries(nodes, f.Outliers)...)
	m.notes = nodeNotes(f)
	m.summary = []Block{
		nodeGroups("Nodes by driver and GPU model", f),
		failureCauses("What the failures follow", f).head(most.nodes),
		callDifferences(f).head(most.nodes),
	}
	m.details = []Block{
		outliers(f).head(most.nodes),
		inconclusiveNodes(nodes, most.nodes),
		untestedGPUs(nodes, most.nodes),
		nodeTable(nodes).head(most.nodes),
	}
	return m.document(layout, most)
}

func nodeNotes(f *result.Fleet) Notes {
	var findings []placedFinding
	for _, n := range f.Nodes {
		for _, finding := range cmp.Or(n.Result, &result.Result{}).Findings {
			if len(finding.Notes) > 0 {
				findings = append(findings, placedFinding{finding, n.Name})
			}
		}
	}
	return sharedNotes(findings, "node")
}

// fleetComparison is a comparison of two fleets.
func fleetComparison(c *result.Comparison) multiRun {
	before := cmp.Or(c.Old.Fleet, &result.Fleet{})
	after := c.New.Fleet
	m := ofChanges("comparison of fleets", c.Verdict, c.Findings)
	if c.Simulated {
		which := join(" and ", textIf(before.Simulated, "the old fleet"), textIf(after.Simulated, "the new fleet"))
		m.markSimulated("Runs of " + which)
	}
	m.facts = Facts{
		{"Old", describeFleet(c.Old.Path, before)},
		{"New", describeFleet(c.New.Path, after)},
	}
	m.details = []Block{
		differences(c.Differences),
		nodeGroups("The old fleet", before),
		nodeGroups("The new fleet", after),
		failureCauses("What the new fleet's failures follow, within it", after),
	}
	return m
}

func describeFleet(path string, f *result.Fleet) string {
	untested := totalsOf(f).untestedGPUs
	return path + ": " + onScenarios(f, nodeTally(f)) + textIf(untested > 0, "; "+count(untested, "GPU")+" untested")
}

// onScenarios is as in "nightly on 6 nodes".
func onScenarios(f *result.Fleet, nodes string) string {
	return join(" on ", strings.Join(scenarios(f), ", "), nodes)
}

func scenarios(f *result.Fleet) []string {
	var names []string
	for _, g := range f.Groups {
		names = append(names, g.Scenario)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func nodeTally(f *result.Fleet) string {
	var counts statusCounts
	for _, n := range f.Nodes {
		counts[verdictStatus(n.Verdict)]++
	}
	return counts.of("node")
}

// fleetTotals are counts over all the nodes of a fleet.
type fleetTotals struct {
	runs, simulatedRuns, completeRuns int
	gpus, untestedGPUs                int
	partlyTestedNodes                 int
}

func totalsOf(f *result.Fleet) fleetTotals {
	var totals fleetTotals
	for _, n := range f.Nodes {
		totals.gpus += n.GPUs
		totals.untestedGPUs += n.Untested
		if n.Untested > 0 {
			totals.partlyTestedNodes++
		}
		if n.Result == nil {
			continue
		}
		totals.runs++
		if n.Result.Simulated {
			totals.simulatedRuns++
		}
		if n.Result.Complete {
			totals.completeRuns++
		}
	}
	return totals
}

func (m *multiRun) addFleetCaveats(f *result.Fleet) {
	totals := totalsOf(f)
	switch {
	case !f.Simulated:
	case totals.simulatedRuns < totals.runs:
		m.markSimulated(Whole(totals.simulatedRuns) + " of " + count(totals.runs, "run"))
	default:
		m.markSimulated("Every run")
	}
	if !f.Complete {
		m.caveats.add("Incomplete", fmt.Sprintf("A whole run is lacking for %s of %s.",
			Whole(len(f.Nodes)-totals.completeRuns), count(len(f.Nodes), "node")))
	}
	if totals.untestedGPUs > 0 {
		m.caveats.add("Partly tested", fmt.Sprintf("%s of %s went untested, on %s.",
			Whole(totals.untestedGPUs), count(totals.gpus, "GPU"), count(totals.partlyTestedNodes, "node")))
	}
}

// nodeGroups has a row for each driver and model, and one for the nodes that have no result.
func nodeGroups(title string, f *result.Fleet) Table {
	t := newTable(title,
		textColumn("Driver"), textColumn("GPU model"), textColumn("Scenario"),
		numberColumn("Nodes"), numberColumn("Failed"), numberColumn("Inconclusive"), numberColumn("Passed"))
	severalScenarios := len(scenarios(f)) > 1
	ungrouped := len(f.Nodes)
	for _, g := range f.Groups {
		nodes := g.Failed + g.Inconclusive + g.Passed
		ungrouped -= nodes
		driver := cmp.Or(g.Driver, "none") + textIf(g.Simulated, " (simulated)")
		t.add(
			driver, cmp.Or(g.Model, "none"), textIf(severalScenarios, g.Scenario),
			Whole(nodes), Whole(g.Failed), Whole(g.Inconclusive), Whole(g.Passed))
	}
	if ungrouped > 0 {
		t.add("unknown", "unknown", "", Whole(ungrouped), "0", Whole(ungrouped), "0")
	}
	return t
}

func failureCauses(title string, f *result.Fleet) Table {
	t := newTable(title, textColumn("Finding"), verdictColumn("Status"), numberColumn("Nodes"), textColumn("Follows"))
	for _, finding := range f.Findings {
		if finding.Verdict == result.Fail {
			status := findingStatus(finding.Finding)
			t.add(findingTitle(finding.Finding), status.String(), Whole(len(finding.Nodes)), cause(finding))
		}
	}
	return t
}

func cause(f result.FleetFinding) string {
	switch f.Follows {
	case result.FollowsAll:
		return "no node passes"
	case result.FollowsNodes:
		return "single nodes"
	case result.Confounded:
		return "cannot be told"
	}
	drivers := prefixed("driver ", strings.Join(f.Drivers, ", "))
	models := prefixed("model ", strings.Join(f.Models, ", "))
	return join(" and ", drivers, models)
}
