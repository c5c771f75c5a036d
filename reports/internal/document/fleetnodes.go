package document

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/result"
)

// mostNames is how many nodes one cell lists, in a report that leaves rows out.
const mostNames = 10

func worstFirst(f *result.Fleet) []result.FleetNode {
	return slices.SortedStableFunc(slices.Values(f.Nodes), func(a, b result.FleetNode) int {
		return cmp.Compare(verdictStatus(a.Verdict), verdictStatus(b.Verdict))
	})
}

// failedChecks names each check that the node fails, once.
func failedChecks(n result.FleetNode) string {
	if n.Result == nil {
		return ""
	}
	var checks []string
	for _, f := range n.Result.Findings {
		if findingStatus(f) == Fail && !slices.Contains(checks, f.Check) {
			checks = append(checks, f.Check)
		}
	}
	return strings.Join(checks, ", ")
}

// nodeEntries gives every node a test case. They are routine, since the tables show the same.
func nodeEntries(nodes []result.FleetNode, outliers []result.Outlier) []entry {
	outlierNotes := map[string][]string{}
	for _, o := range outliers {
		outlierNotes[o.Node] = append(outlierNotes[o.Node], "An outlier in "+outlierTitle(o)+". "+o.Summary)
	}
	var entries []entry
	for _, n := range nodes {
		summary := join(" ",
			prefixed("It fails ", suffixed(failedChecks(n), ".")),
			n.Reason,
			textIf(n.Verdict == result.Pass, "It passes."))
		details := []string{
			prefixed("Driver: ", n.Driver),
			prefixed("GPU model: ", n.Model),
			textIf(n.Untested > 0, "Untested GPUs: "+untestedShare(n)),
			prefixed("Report: ", n.Report),
		}
		details = append(details, outlierNotes[n.Name]...)
		e := newEntry(result.Finding{Check: "node", Verdict: n.Verdict, Summary: summary, Details: details}, n.Name)
		e.routine = true
		entries = append(entries, e)
	}
	return entries
}

func untestedShare(n result.FleetNode) string { return Whole(n.Untested) + " of " + Whole(n.GPUs) }

func anyOnHardware(nodes []result.FleetNode) bool {
	return slices.ContainsFunc(nodes, func(n result.FleetNode) bool { return n.Result != nil && !n.Result.Simulated })
}

func nodeTable(nodes []result.FleetNode) Table {
	t := newTable("Nodes",
		textColumn("Node"), verdictColumn("Verdict"), textColumn("Driver"), textColumn("GPU model"),
		textColumn("Fails"), pathColumn("Report"))
	t.Note = "The worst first."
	onHardware := anyOnHardware(nodes)
	for _, n := range nodes {
		driver := n.Driver
		if onHardware && n.Result != nil && n.Result.Simulated {
			driver += " (simulated)"
		}
		t.add(n.Name, verdictStatus(n.Verdict).String(), driver, n.Model, failedChecks(n), n.Report)
	}
	return t
}

func outlierTitle(o result.Outlier) string {
	return findingTitle(result.Finding{Check: o.Check, Subject: o.Subject, Metric: o.Metric})
}

func outliers(f *result.Fleet) Table {
	t := newTable("Outliers", textColumn("Node"), textColumn("In"), textColumn("How"))
	t.Note = "Among nodes with the same driver, GPU model and number of GPUs. Being one changes no verdict."
	for _, o := range f.Outliers {
		t.add(o.Node, outlierTitle(o), o.Summary)
	}
	return t
}

// commonestFirst groups the nodes by what there is to say about them, since a
// hundred nodes often share a row. It skips those for which that is the zero value.
func commonestFirst[K comparable](nodes []result.FleetNode, about func(result.FleetNode) K) [][]result.FleetNode {
	var nothing K
	groups := slices.DeleteFunc(groupBy(nodes, about), func(group []result.FleetNode) bool {
		return about(group[0]) == nothing
	})
	slices.SortStableFunc(groups, func(a, b []result.FleetNode) int { return cmp.Compare(len(b), len(a)) })
	return groups
}

// nodeNames lists the nodes, or if brief, only the first few.
func nodeNames(nodes []result.FleetNode, brief bool) string {
	var names []string
	for _, n := range nodes {
		names = append(names, n.Name)
	}
	if brief && len(names) > mostNames {
		return strings.Join(names[:mostNames], ", ") + " and " + Whole(len(names)-mostNames) + " more"
	}
	return strings.Join(names, ", ")
}

func inconclusiveNodes(nodes []result.FleetNode, rows int) Table {
	t := newTable("Inconclusive nodes", textColumn("Reason"), textColumn("Nodes"))
	reason := func(n result.FleetNode) string {
		return suffixed(n.Reason, textIf(n.Verdict == result.Fail, " It fails all the same."))
	}
	for _, group := range commonestFirst(nodes, reason) {
		t.add(reason(group[0]), nodeNames(group, rows < len(nodes)))
	}
	return t.head(rows)
}

func untestedGPUs(nodes []result.FleetNode, rows int) Table {
	type gap struct{ share, why string }
	t := newTable("Untested GPUs", numberColumn("On each"), textColumn("Why"), textColumn("Nodes"))
	onHardware := anyOnHardware(nodes)
	gapOf := func(n result.FleetNode) gap {
		if n.Untested == 0 {
			return gap{}
		}
		return gap{untestedShare(n), whyUntested(n, onHardware)}
	}
	for _, group := range commonestFirst(nodes, gapOf) {
		shared := gapOf(group[0])
		t.add(shared.share, shared.why, nodeNames(group, rows < len(nodes)))
	}
	return t.head(rows)
}

func whyUntested(n result.FleetNode, onHardware bool) string {
	if n.Result == nil {
		return "it has no run"
	}
	var indexes []string
	for _, gpu := range nodeOf(n.Result).GPUs {
		indexes = append(indexes, Whole(gpu.Index))
	}
	switch {
	case len(indexes) == 0:
		return "its run used no GPU"
	case n.Untested < n.GPUs:
		return "its run used only GPU " + strings.Join(indexes, ", ")
	case !n.Result.Complete:
		return "its run did not reach its end"
	case n.Result.Simulated && onHardware:
		return "its run was simulated"
	}
	return "its run was not valid"
}
