package digest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports/internal/table"
)

// mostNames is how many nodes one cell lists.
const mostNames = 10

func worstFirst(f *result.Fleet) []result.FleetNode {
	return slices.SortedStableFunc(slices.Values(f.Nodes), func(a, b result.FleetNode) int { return cmp.Compare(OfVerdict(a.Verdict), OfVerdict(b.Verdict)) })
}

// failedChecks names each once.
func failedChecks(n result.FleetNode) string {
	var checks []string
	for _, f := range cmp.Or(n.Result, &result.Result{}).Findings {
		if Of(f) == Fail && !slices.Contains(checks, f.Check) {
			checks = append(checks, f.Check)
		}
	}
	return strings.Join(checks, ", ")
}

// nodeItems give every node a case, where all cases are listed.
func nodeItems(nodes []result.FleetNode, outliers []result.Outlier) []Item {
	odd := map[string][]string{}
	for _, o := range outliers {
		odd[o.Node] = append(odd[o.Node], "An outlier in "+oddity(o)+". "+o.Summary)
	}
	var items []Item
	for _, n := range nodes {
		status := OfVerdict(n.Verdict)
		f := result.Finding{Check: "node", Verdict: n.Verdict, Summary: Join(" ", around("It fails ", failedChecks(n), "."), n.Reason, when(status == Pass, "It passes."))}
		f.Details = append([]string{
			around("Driver: ", n.Driver, ""), around("GPU model: ", n.Model, ""),
			when(n.Untested > 0, "Untested GPUs: "+Whole(n.Untested)+" of "+Whole(n.GPUs)), around("Report: ", n.Report, ""),
		}, odd[n.Name]...)
		items = append(items, Item{Finding: f, Status: status, Label: status.String(), Title: n.Name, Quiet: true})
	}
	return items
}

func anyReal(nodes []result.FleetNode) bool {
	return slices.ContainsFunc(nodes, func(n result.FleetNode) bool { return n.Result != nil && !n.Result.Simulated })
}

func nodeTable(nodes []result.FleetNode) table.Table {
	t := table.Table{Title: "Nodes", Note: "The worst first.", Columns: []table.Column{
		table.Words("Node"), table.Verdicts("Verdict"), table.Words("Driver"), table.Words("GPU model"), table.Words("Fails"), table.Paths("Report"),
	}}
	onHardware := anyReal(nodes)
	for _, n := range nodes {
		marked := onHardware && n.Result != nil && n.Result.Simulated
		t.Add(n.Name, OfVerdict(n.Verdict).String(), n.Driver+when(marked, " (simulated)"), n.Model, failedChecks(n), n.Report)
	}
	return t
}

func oddity(o result.Outlier) string {
	return Title(result.Finding{Check: o.Check, Subject: o.Subject, Metric: o.Metric})
}

func outliers(f *result.Fleet) table.Table {
	t := table.Table{Title: "Outliers", Note: "Among nodes with the same driver, GPU model and number of GPUs. Being one changes no verdict.", Columns: []table.Column{
		table.Words("Node"), table.Words("In"), table.Words("How"),
	}}
	for _, o := range f.Outliers {
		t.Add(o.Node, oddity(o), o.Summary)
	}
	return t
}

// reasons has the commonest first, since a hundred nodes often share one.
func reasons(nodes []result.FleetNode, rows int) table.Table {
	var all []string
	names := map[string][]string{}
	for _, n := range nodes {
		if n.Reason == "" {
			continue
		}
		if names[n.Reason] == nil {
			all = append(all, n.Reason)
		}
		names[n.Reason] = append(names[n.Reason], n.Name+when(n.Verdict == result.Fail, " (fails all the same)"))
	}
	slices.SortStableFunc(all, func(a, b string) int { return cmp.Compare(len(names[b]), len(names[a])) })
	t := table.Table{Title: "Inconclusive nodes", Columns: []table.Column{table.Words("Nodes"), table.Words("Reason")}}
	for _, reason := range all {
		some, more := names[reason], ""
		if rows < len(nodes) && len(some) > mostNames {
			some, more = some[:mostNames], " and "+Whole(len(some)-mostNames)+" more"
		}
		t.Add(strings.Join(some, ", ")+more, reason)
	}
	return t.Head(rows)
}

func untested(nodes []result.FleetNode) table.Table {
	t := table.Table{Title: "Untested GPUs", Columns: []table.Column{table.Words("Node"), table.Numbers("GPUs"), table.Numbers("Untested"), table.Words("Why")}}
	onHardware := anyReal(nodes)
	for _, n := range nodes {
		if n.Untested == 0 {
			continue
		}
		var indexes []string
		if n.Result != nil && n.Result.Node != nil {
			for _, gpu := range n.Result.Node.GPUs {
				indexes = append(indexes, Whole(gpu.Index))
			}
		}
		why := "its run was not valid"
		switch {
		case n.Result == nil:
			why = "it has no run"
		case len(indexes) == 0:
			why = "its run used no GPU"
		case n.Untested < n.GPUs:
			why = "its run used only GPU " + strings.Join(indexes, ", ")
		case !n.Result.Complete:
			why = "its run did not reach its end"
		case n.Result.Simulated && onHardware:
			why = "its run was simulated"
		}
		t.Add(n.Name, Whole(n.GPUs), Whole(n.Untested), why)
	}
	return t
}
