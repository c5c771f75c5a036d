package digest

import (
	"cmp"
	"slices"

	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports/internal/table"
)

// Fleet words a fleet, with at most rows nodes in each table.
func Fleet(f *result.Fleet, rows int) Overview {
	o := Overview{Name: "fleet of " + Count(len(f.Nodes), "node"), Status: OfVerdict(f.Verdict)}
	o.simulate(f.Simulated, "A run")
	t := table.Table{Title: "Nodes", Columns: []table.Column{table.Words("Node"), table.Verdicts("Verdict"), table.Words("Driver"), table.Words("GPU model"), table.Numbers("Untested GPUs"), table.Words("Reason")}}
	var counts [Pass + 1]int
	for _, n := range f.Nodes {
		status := OfVerdict(n.Verdict)
		counts[status]++
		t.Add(n.Name, status.String(), n.Driver, n.Model, when(n.Untested > 0, Whole(n.Untested)), n.Reason)
		o.Items = append(o.Items, Item{Finding: result.Finding{Check: "node", Verdict: n.Verdict, Summary: cmp.Or(n.Reason, Tally(cmp.Or(n.Result, &result.Result{})))}, Status: status, Title: n.Name, Quiet: true})
	}
	slices.SortStableFunc(t.Rows, func(a, b []string) int { return cmp.Compare(*StatusNamed(a[1]), *StatusNamed(b[1])) })
	tally := func(s Status, word string) string { return when(counts[s] > 0, Whole(counts[s])+" "+word) }
	o.Tally = Count(len(f.Nodes), "node") + around(": ", Join(", ", tally(Fail, "failed"), tally(Inconclusive, "inconclusive"), tally(Pass, "passed")), "")
	o.Tables = []table.Table{t.Head(rows)}
	return o
}
