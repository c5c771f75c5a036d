package digest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports/internal/table"
)

// Fleet words a fleet, with at most rows in each table of nodes.
func Fleet(f *result.Fleet, rows int) Overview {
	o := Overview{Name: fleetName(f), Status: OfVerdict(f.Verdict), Tally: nodeTally(f)}
	o.fleetCaveats(f)
	for _, finding := range f.Findings {
		status := Of(finding.Finding)
		o.Items = append(o.Items, Item{Finding: finding.Finding, Status: status, Label: status.String(), Title: Title(finding.Finding)})
	}
	slices.SortStableFunc(o.Items, func(a, b Item) int { return cmp.Compare(a.Status, b.Status) })
	nodes := worstFirst(f)
	o.Items = append(o.Items, nodeItems(nodes, f.Outliers)...)
	o.Lead = []table.Table{groups("Nodes by driver and GPU model", f), causes(f).Head(rows)}
	o.Tables = []table.Table{outliers(f).Head(rows), reasons(nodes, rows), untested(nodes, rows), nodeTable(nodes).Head(rows)}
	return o
}

func fleetName(f *result.Fleet) string {
	return Join(" on ", strings.Join(scenarios(f), ", "), Count(len(f.Nodes), "node"))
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
	var counts [Pass + 1]int
	for _, n := range f.Nodes {
		counts[OfVerdict(n.Verdict)]++
	}
	return outcomes(Count(len(f.Nodes), "node"), counts)
}

// outcomes is as in "3 nodes: 1 failed, 2 passed".
func outcomes(of string, counts [Pass + 1]int) string {
	tally := func(s Status, word string) string { return when(counts[s] > 0, Whole(counts[s])+" "+word) }
	return of + around(": ", Join(", ", tally(Fail, "failed"), tally(Inconclusive, "inconclusive"), tally(Pass, "passed")), "")
}

func (o *Overview) fleetCaveats(f *result.Fleet) {
	var runs, simulated, whole, gpus, left, partly int
	for _, n := range f.Nodes {
		gpus, left, partly = gpus+n.GPUs, left+n.Untested, partly+min(n.Untested, 1)
		if r := n.Result; r != nil {
			runs, simulated, whole = runs+1, simulated+one(r.Simulated), whole+one(r.Complete)
		}
	}
	o.simulate(f.Simulated, cmp.Or(when(simulated < runs, Whole(simulated)+" of "+Count(runs, "run")), "Every run"))
	if !f.Complete {
		o.Caveats = append(o.Caveats, table.Fact{Label: "Incomplete", Value: "A whole run is lacking for " + Whole(len(f.Nodes)-whole) + " of " + Count(len(f.Nodes), "node") + "."})
	}
	if left > 0 {
		o.Caveats = append(o.Caveats, table.Fact{Label: "Partly tested", Value: Whole(left) + " of " + Count(gpus, "GPU") + " went untested, on " + Count(partly, "node") + "."})
	}
}

func one(counts bool) int {
	if counts {
		return 1
	}
	return 0
}

func groups(title string, f *result.Fleet) table.Table {
	t := table.Table{Title: title, Columns: []table.Column{
		table.Words("Driver"), table.Words("GPU model"), table.Words("Scenario"),
		table.Numbers("Nodes"), table.Numbers("Failed"), table.Numbers("Inconclusive"), table.Numbers("Passed"),
	}}
	several, unplaced := len(scenarios(f)) > 1, len(f.Nodes)
	for _, g := range f.Groups {
		nodes := g.Failed + g.Inconclusive + g.Passed
		unplaced -= nodes
		t.Add(cmp.Or(g.Driver, "none")+when(g.Simulated, " (simulated)"), cmp.Or(g.Model, "none"), when(several, g.Scenario),
			Whole(nodes), Whole(g.Failed), Whole(g.Inconclusive), Whole(g.Passed))
	}
	if unplaced > 0 {
		t.Add("unknown", "unknown", "", Whole(unplaced), "0", Whole(unplaced), "0")
	}
	return t
}

func causes(f *result.Fleet) table.Table {
	t := table.Table{Title: "What the failures follow", Columns: []table.Column{
		table.Words("Finding"), table.Verdicts("Status"), table.Numbers("Nodes"), table.Words("Follows"),
	}}
	for _, finding := range f.Findings {
		if finding.Verdict == result.Fail {
			t.Add(Title(finding.Finding), Of(finding.Finding).String(), Whole(len(finding.Nodes)), follows(finding))
		}
	}
	return t
}

func follows(f result.FleetFinding) string {
	switch f.Follows {
	case result.FollowsAll:
		return "no node passes"
	case result.FollowsNodes:
		return "single nodes"
	case result.Confounded:
		return "cannot be told"
	}
	return Join(" and ", around("driver ", strings.Join(f.Drivers, ", "), ""), around("model ", strings.Join(f.Models, ", "), ""))
}

// fleetComparison is Comparison for two fleets.
func fleetComparison(c *result.Comparison) Overview {
	before, after := cmp.Or(c.Old.Fleet, &result.Fleet{}), cmp.Or(c.New.Fleet, &result.Fleet{})
	o := ofChanges("comparison of fleets", c.Verdict, c.Findings)
	o.simulate(c.Simulated, "Runs of "+Join(" and ", when(before.Simulated, "the old fleet"), when(after.Simulated, "the new fleet")))
	side := func(path string, f *result.Fleet) string {
		left := 0
		for _, n := range f.Nodes {
			left += n.Untested
		}
		return path + ": " + Join(" on ", strings.Join(scenarios(f), ", "), nodeTally(f)) + when(left > 0, "; "+Count(left, "GPU")+" untested")
	}
	o.Facts = []table.Fact{{Label: "Old", Value: side(c.Old.Path, before)}, {Label: "New", Value: side(c.New.Path, after)}}
	blamed := causes(after)
	blamed.Title = "What the new fleet's failures follow, within it"
	o.Tables = []table.Table{differences(c.Differences), groups("The old fleet", before), groups("The new fleet", after), blamed}
	return o
}
