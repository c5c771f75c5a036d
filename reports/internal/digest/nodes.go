package digest

import (
	"cmp"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports/internal/table"
)

// mostNames is how many nodes one cell lists, in a report that leaves rows out.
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

// alike is the nodes of which one thing is to be said.
type alike[T comparable] struct {
	shared T
	names  []string
}

// gather has the commonest first, since a hundred nodes often share a row. It
// passes over the nodes for which say gives the zero value.
func gather[T comparable](nodes []result.FleetNode, say func(result.FleetNode) T) []alike[T] {
	var all []alike[T]
	var nothing T
	at := map[T]int{}
	for _, n := range nodes {
		shared := say(n)
		if shared == nothing {
			continue
		}
		if _, seen := at[shared]; !seen {
			at[shared], all = len(all), append(all, alike[T]{shared: shared})
		}
		all[at[shared]].names = append(all[at[shared]].names, n.Name)
	}
	slices.SortStableFunc(all, func(a, b alike[T]) int { return cmp.Compare(len(b.names), len(a.names)) })
	return all
}

func (a alike[T]) list(brief bool) string {
	if brief && len(a.names) > mostNames {
		return strings.Join(a.names[:mostNames], ", ") + " and " + Whole(len(a.names)-mostNames) + " more"
	}
	return strings.Join(a.names, ", ")
}

func reasons(nodes []result.FleetNode, rows int) table.Table {
	t := table.Table{Title: "Inconclusive nodes", Columns: []table.Column{table.Words("Reason"), table.Words("Nodes")}}
	for _, a := range gather(nodes, func(n result.FleetNode) string {
		return around("", n.Reason, when(n.Verdict == result.Fail, " It fails all the same."))
	}) {
		t.Add(a.shared, a.list(rows < len(nodes)))
	}
	return t.Head(rows)
}

func untested(nodes []result.FleetNode, rows int) table.Table {
	type gap struct{ count, why string }
	t := table.Table{Title: "Untested GPUs", Columns: []table.Column{table.Numbers("On each"), table.Words("Why"), table.Words("Nodes")}}
	onHardware := anyReal(nodes)
	for _, a := range gather(nodes, func(n result.FleetNode) gap {
		if n.Untested == 0 {
			return gap{}
		}
		return gap{Whole(n.Untested) + " of " + Whole(n.GPUs), whyUntested(n, onHardware)}
	}) {
		t.Add(a.shared.count, a.shared.why, a.list(rows < len(nodes)))
	}
	return t.Head(rows)
}

func whyUntested(n result.FleetNode, onHardware bool) string {
	if n.Result == nil {
		return "it has no run"
	}
	var indexes []string
	for _, gpu := range cmp.Or(n.Result.Node, &result.Node{}).GPUs {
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
