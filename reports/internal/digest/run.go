package digest

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports/internal/table"
)

// Events lists at most limit events in order of time. The kinds take turns at
// the places, so that a thousand failed scrapes cannot crowd out the one Xid.
func Events(r *result.Result, limit int) table.Table {
	type entry struct {
		result.Event
		turn int
	}
	entries := make([]entry, len(r.Events))
	seen := map[string]int{}
	for i, e := range r.Events {
		entries[i] = entry{e, seen[e.Kind]}
		seen[e.Kind]++
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(a.turn, b.turn) })
	entries = entries[:min(limit, len(entries))]
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(a.At, b.At) })

	t := table.Table{Title: "Events", Omitted: len(r.Events) - len(entries), Columns: []table.Column{
		table.Numbers("At"), table.Words("Kind"), table.Words("Subject"), table.Words("What happened"),
	}}
	for _, e := range entries {
		t.Add(Duration(e.At), e.Kind, e.Subject, e.Text+when(e.Count > 1, " ("+Count(e.Count, "time")+")"))
	}
	return t.Head(limit)
}

// Agents lists the programs that were watched.
func Agents(r *result.Result) table.Table {
	t := table.Table{Title: "Agents", Columns: []table.Column{
		table.Words("Agent"), table.Words("Version"), table.Numbers("Restarts"), table.Numbers("CPU"), table.Words("Command"),
	}}
	for _, a := range r.Agents {
		t.Add(a.Name, a.Version, Whole(a.Restarts), Number(a.CPUPercent)+"%", a.Command)
	}
	return t
}

// GPUs lists the devices of the run.
func GPUs(r *result.Result) table.Table {
	t := table.Table{Title: "GPUs", Columns: []table.Column{
		table.Numbers("Index"), table.Words("Model"), table.Numbers("Memory"), table.Words("UUID"), table.Words("MIG"),
	}}
	for _, gpu := range cmp.Or(r.Node, &result.Node{}).GPUs {
		t.Add(strconv.Itoa(gpu.Index), gpu.Name, Bytes(float64(gpu.MemoryBytes)), gpu.UUID, when(gpu.MIG, "on"))
	}
	return t
}

// Phases totals every pass through each phase of the scenario.
func Phases(r *result.Result) table.Table {
	t := table.Table{Title: "Phases", Columns: []table.Column{
		table.Words("Phase"), table.Numbers("Passes"), table.Numbers("Total time"),
		table.Numbers("GPU processes"), table.Numbers("Scrapes"), table.Numbers("Churn reached"),
	}}
	var names []string
	passes := map[string][]result.Phase{}
	for _, p := range r.Phases {
		if passes[p.Name] == nil {
			names = append(names, p.Name)
		}
		passes[p.Name] = append(passes[p.Name], p)
	}
	for _, name := range names {
		var seconds float64
		var processes, scrapes int
		for _, p := range passes[name] {
			seconds, processes, scrapes = seconds+p.To-p.From, processes+p.Processes, scrapes+p.Scrapes
		}
		t.Add(name, Whole(len(passes[name])), Duration(seconds), when(processes > 0, Whole(processes)),
			when(scrapes > 0, Whole(scrapes)), around("", churnRate(passes[name]), "/s"))
	}
	return t
}
