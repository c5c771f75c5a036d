package digest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports/internal/table"
)

// Caveats are the reasons not to take the verdict at face value.
func Caveats(r *result.Result) []table.Fact {
	var caveats []table.Fact
	if r.Simulated {
		caveats = append(caveats, table.Fact{Label: "Simulated", Value: "This run used the simulated driver, so it says nothing about a real GPU or driver."})
	}
	switch {
	case r.Provisional:
		caveats = append(caveats, table.Fact{Label: "Provisional", Value: "The run is still going, and its findings may change."})
	case !r.Complete && r.Run != nil:
		caveats = append(caveats, table.Fact{Label: "Incomplete", Value: "The run stopped early. The findings cover only what was recorded."})
	case !r.Complete:
		caveats = append(caveats, table.Fact{Label: "Incomplete", Value: "Not all of the input was judged. The findings cover only what was read."})
	}
	return caveats
}

// Name says what the result is of: a scenario, or the files of an analysis.
func Name(r *result.Result) string {
	switch {
	case r.Run != nil:
		return r.Run.Scenario
	case len(r.Sources) == 1:
		return "analysis of " + r.Sources[0].Name
	}
	return "analysis of " + Count(len(r.Sources), "file")
}

// Facts is the run, the node and the load, a line each.
func Facts(r *result.Result) []table.Fact {
	var facts []table.Fact
	if run := r.Run; run != nil {
		facts = append(facts, table.Fact{Label: "Run", Value: Join(", ",
			run.Scenario, Duration(run.Seconds)+" from "+Moment(run.Started), fmt.Sprint("seed ", run.Seed),
			around("", run.Runtime, " runtime"), around("gpusoak ", run.Gpusoak, ""))})
	}
	if node := r.Node; node != nil {
		facts = append(facts, table.Fact{Label: "Node", Value: Join(", ",
			node.Host, gpuModels(node.GPUs), around("driver ", node.Driver, ""), around("CUDA ", node.CUDA, ""),
			node.OS, around("kernel ", node.Kernel, ""), when(node.CPUs > 0, Count(node.CPUs, "CPU")),
			when(node.MemoryBytes > 0, Bytes(float64(node.MemoryBytes))+" RAM"), around("cgroup ", node.Cgroup, ""))})
	}
	facts = append(facts, table.Fact{Label: "Load", Value: Join(", ",
		when(r.Counts.Processes > 0, Count(r.Counts.Processes, "GPU process")),
		when(r.Counts.Scrapes > 0, Count(r.Counts.Scrapes, "scrape")),
		around("churn reached ", churnRate(r.Phases), " processes/s"))})
	return slices.DeleteFunc(facts, func(f table.Fact) bool { return f.Value == "" })
}

func gpuModels(gpus []result.GPU) string {
	var names []string
	counts := map[string]int{}
	for _, gpu := range gpus {
		if counts[gpu.Name]++; counts[gpu.Name] == 1 {
			names = append(names, gpu.Name)
		}
	}
	for i, name := range names {
		names[i] = fmt.Sprintf("%d × %s", counts[name], name)
	}
	return strings.Join(names, ", ")
}

// churnRate is the range that the phases reached. Warm-up is gentle on purpose,
// so it counts only when nothing else churned.
func churnRate(phases []result.Phase) string {
	var rates, warmup []float64
	for _, p := range phases {
		switch {
		case p.ChurnRate <= 0:
		case p.Warmup:
			warmup = append(warmup, p.ChurnRate)
		default:
			rates = append(rates, p.ChurnRate)
		}
	}
	if len(rates) == 0 {
		rates = warmup
	}
	if len(rates) == 0 {
		return ""
	}
	low, high := Number(slices.Min(rates)), Number(slices.Max(rates))
	return low + when(high != low, " to "+high)
}

// Reading says what an analysed file was taken for, or why it was not read.
func Reading(s result.Source) string {
	if s.Error != "" {
		return "not read: " + s.Error
	}
	return Join("; ", around("read as ", s.Format, ""), around("columns ", Join(", ", s.Columns...), ""),
		around("unit ", s.Unit, ""), Count(s.Samples, "sample"), Count(s.Skipped, "line")+" skipped")
}

// Sources has a row for each analysed file.
func Sources(r *result.Result) table.Table {
	t := table.Table{Title: "Files", Columns: []table.Column{table.Words("File"), table.Words("Taken for"), table.Words("Notes")}}
	for _, s := range r.Sources {
		t.Add(s.Name, Reading(s), Join("; ", s.Notes...))
	}
	return t
}
