package digest

import (
	"cmp"
	"slices"

	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports/internal/table"
)

// Comparison words a comparison.
func Comparison(c *result.Comparison) Overview {
	if c.New.Fleet != nil {
		return fleetComparison(c)
	}
	before, after := cmp.Or(c.Old.Result, &result.Result{}), cmp.Or(c.New.Result, &result.Result{})
	o := ofChanges("comparison", c.Verdict, c.Findings)
	which := "Both runs"
	if before.Simulated != after.Simulated {
		which = "The " + when(before.Simulated, "old") + when(after.Simulated, "new") + " run"
	}
	o.simulate(c.Simulated, which)
	o.Facts = []table.Fact{{Label: "Old", Value: side(c.Old.Path, before)}, {Label: "New", Value: side(c.New.Path, after)}}
	o.Tables = []table.Table{
		differences(c.Differences), verdicts(c.Pairs), behaviours(before, after),
		levels(c.Pairs), rates(c.Pairs), latencies(before, after), contexts(before, after),
	}
	return o
}

func side(path string, r *result.Result) string {
	var ran string
	if r.Run != nil {
		ran = Duration(r.Run.Seconds) + " from " + Moment(r.Run.Started)
	}
	return path + ": " + Join(", ", Name(r), ran, around("driver ", cmp.Or(r.Node, &result.Node{}).Driver, "")) + "; " + Headline(r)
}

func differences(all []result.Difference) table.Table {
	t := table.Table{Title: "What differs", Columns: []table.Column{table.Words("Fact"), table.Words("Old"), table.Words("New")}}
	for _, d := range all {
		t.Add(d.Fact, cmp.Or(d.Old, missing), cmp.Or(d.New, missing))
	}
	return t
}

// pairName has both names of an agent that was matched across them.
func pairName(p result.Pair) string {
	f := cmp.Or(p.New, p.Old, &result.Finding{})
	name := Join(" ", f.Subject, MetricName(f.Metric))
	if p.Old != nil && p.Old.Subject != f.Subject {
		name += " (was " + p.Old.Subject + ")"
	}
	return name
}

func verdicts(pairs []result.Pair) table.Table {
	t := table.Table{
		Title: "Checks", Note: "Those that fail or changed. Advisory findings are left out unless they fail.",
		Columns: []table.Column{table.Words("Check"), table.Words("Subject"), table.Verdicts("Old"), table.Verdicts("New")},
	}
	word := func(f *result.Finding) string {
		if f == nil {
			return missing
		}
		return Of(*f).String()
	}
	for _, p := range pairs {
		if f := cmp.Or(p.New, p.Old); failed(p) || f != nil && !f.Advisory && word(p.Old) != word(p.New) {
			t.Add(f.Check, pairName(p), word(p.Old), word(p.New))
		}
	}
	return t
}

func failed(p result.Pair) bool {
	return p.Old != nil && p.Old.Verdict == result.Fail || p.New != nil && p.New.Verdict == result.Fail
}

// Featured returns the pairs whose figures are worth a reader's time: each
// agent's memory, and whatever else leaks in either run.
func Featured(pairs []result.Pair) []result.Pair {
	return slices.DeleteFunc(slices.Clone(pairs), func(p result.Pair) bool {
		return p.Old == nil || p.New == nil || p.New.Check != "leak" || p.New.Advisory && !failed(p)
	})
}

// levels also has the observers' memory, which is what NVML costs a monitor.
func levels(pairs []result.Pair) table.Table {
	t := table.Table{Title: "Memory levels", Note: "The median of the last half of each run.", Columns: []table.Column{
		table.Words("Subject"), table.Numbers("Old"), table.Numbers("New"), table.Numbers("Difference"),
	}}
	for _, p := range pairs {
		if p.Old != nil && p.New != nil && Unit(p.New.Metric) == "bytes" && p.Old.Level > 0 && p.New.Level > 0 {
			t.Add(pairName(p), Bytes(p.Old.Level), Bytes(p.New.Level), signed(p.New.Metric, p.New.Level-p.Old.Level))
		}
	}
	return t
}

func rates(pairs []result.Pair) table.Table {
	t := table.Table{Title: "Growth", Note: "The 95% interval is that of the difference: when it holds zero, the runs cannot be told apart.", Columns: []table.Column{
		table.Words("Subject"), table.Numbers("Old"), table.Numbers("New"), table.Numbers("Difference"), table.Numbers("95% interval"),
	}}
	for _, p := range Featured(pairs) {
		if m := p.New.Metric; p.PerHour != nil && p.Old.PerHour != nil && p.New.PerHour != nil {
			t.Add(pairName(p), Rate(m, p.Old.PerHour.Value), Rate(m, p.New.PerHour.Value), signed(m, p.PerHour.Value)+"/h", bounds(m, *p.PerHour))
		}
	}
	return t
}

func behaviours(before, after *result.Result) table.Table {
	t := table.Table{Title: "PID namespaces", Note: namespacesNote, Columns: []table.Column{
		table.Words("Call"), table.Words("From"), table.Words("Old"), table.Words("New"), table.Words("Note"),
	}}
	for side, r := range []*result.Result{before, after} {
		for _, b := range driverOf(r).Behaviour {
			at := slices.IndexFunc(t.Rows, func(row []string) bool { return row[0] == b.Call && row[1] == b.Vantage })
			if at < 0 {
				at = len(t.Rows)
				t.Add(b.Call, b.Vantage, missing, missing, "")
			}
			t.Rows[at][2+side] = b.Namespace
		}
	}
	for _, row := range t.Rows {
		row[4] = when(row[2] != row[3] && row[2] != missing && row[3] != missing, "← changed")
	}
	return t
}

func latencies(before, after *result.Result) table.Table {
	t := table.Table{Title: "NVML latency", Columns: []table.Column{
		table.Words("Call"), table.Numbers("Old median"), table.Numbers("New median"), table.Numbers("Old p99"), table.Numbers("New p99"),
	}}
	for side, r := range []*result.Result{before, after} {
		for _, l := range driverOf(r).Latency {
			at := slices.IndexFunc(t.Rows, func(row []string) bool { return row[0] == l.Call })
			if at < 0 {
				at = len(t.Rows)
				t.Add(l.Call, missing, missing, missing, missing)
			}
			t.Rows[at][1+side], t.Rows[at][3+side] = Duration(l.MedianSeconds), Duration(l.P99Seconds)
		}
	}
	return t
}

func contexts(before, after *result.Result) table.Table {
	t := table.Table{Title: "Context overhead", Note: "The GPU memory that NVML adds to each worker's allocation.", Columns: []table.Column{
		table.Numbers("Old"), table.Numbers("New"), table.Numbers("Difference"),
	}}
	if then, now := driverOf(before).ContextBytes, driverOf(after).ContextBytes; then+now > 0 {
		t.Add(cmp.Or(when(then > 0, Bytes(then)), missing), cmp.Or(when(now > 0, Bytes(now)), missing), when(then*now > 0, signed(result.Memory, now-then)))
	}
	return t
}
