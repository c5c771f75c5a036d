package document

import (
	"fmt"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/result"
)

// runHeading is the document of a run or an analysis, without its sections.
func runHeading(r *result.Result) Document {
	unread := len(unreadFiles(r))
	return Document{
		Name:    runName(r),
		Context: runContext(r),
		Status:  verdictStatus(r.Verdict),
		Tally:   tally(r.Findings) + textIf(unread > 0, ", "+count(unread, "file")+" not read"),
		Caveats: runCaveats(r),
	}
}

// runName is a scenario, or the files of an analysis.
func runName(r *result.Result) string {
	switch {
	case r.Run != nil:
		return r.Run.Scenario
	case len(r.Sources) == 1:
		return "analysis of " + r.Sources[0].Name
	}
	return "analysis of " + count(len(r.Sources), "file")
}

func runContext(r *result.Result) string {
	parts := []string{nodeOf(r).Host}
	if r.Run != nil {
		parts = append(parts, timestamp(r.Run.Started), duration(r.Run.Seconds))
	}
	return join(" · ", parts...)
}

func runCaveats(r *result.Result) []Fact {
	var caveats []Fact
	add := func(label, text string) { caveats = append(caveats, Fact{label, text}) }
	if r.Simulated {
		add("Simulated", "This run used the simulated driver, so it says nothing about a real GPU or driver.")
	}
	switch {
	case r.Provisional:
		add("Provisional", "The run is still going, and its findings may change.")
	case !r.Complete && r.Run != nil:
		add("Incomplete", "The run stopped early. The findings cover only what was recorded.")
	case !r.Complete:
		add("Incomplete", "Not all of the input was judged. The findings cover only what was read.")
	}
	return caveats
}

// add appends a fact, unless its value is empty.
func (f *Facts) add(label, value string) {
	if value != "" {
		*f = append(*f, Fact{label, value})
	}
}

func (r run) facts() Block { return runFacts(r.Result) }

// runFacts is the run, the node, the load and any tracing, a line each.
func runFacts(r *result.Result) Facts {
	var facts Facts
	if r.Run != nil {
		facts.add("Run", join(", ",
			r.Run.Scenario,
			lengthAndStart(r.Run),
			fmt.Sprint("seed ", r.Run.Seed),
			suffixed(r.Run.Runtime, " runtime"),
			prefixed("gpusoak ", r.Run.Gpusoak),
		))
	}
	node := nodeOf(r)
	facts.add("Node", join(", ",
		node.Host,
		gpuModels(node.GPUs),
		prefixed("driver ", node.Driver),
		prefixed("CUDA ", node.CUDA),
		node.OS,
		prefixed("kernel ", node.Kernel),
		textIf(node.CPUs > 0, count(node.CPUs, "CPU")),
		textIf(node.MemoryBytes > 0, size(float64(node.MemoryBytes))+" RAM"),
		prefixed("cgroup ", node.Cgroup),
	))
	facts.add("Load", join(", ",
		textIf(r.Counts.Processes > 0, count(r.Counts.Processes, "GPU process")),
		textIf(r.Counts.Scrapes > 0, count(r.Counts.Scrapes, "scrape")),
		actionsDone(r.Actions),
		prefixed("churn reached ", suffixed(churnRate(r.Phases), " processes/s")),
	))
	return append(facts, tracingFacts(r)...)
}

func lengthAndStart(r *result.Run) string {
	return duration(r.Seconds) + " from " + timestamp(r.Started)
}

// nodeOf is never nil.
func nodeOf(r *result.Result) *result.Node {
	if r.Node == nil {
		return &result.Node{}
	}
	return r.Node
}

// gpuModels is as in "2 × NVIDIA H100".
func gpuModels(gpus []result.GPU) string {
	var models []string
	for _, alike := range groupBy(gpus, func(gpu result.GPU) string { return gpu.Name }) {
		models = append(models, fmt.Sprintf("%d × %s", len(alike), alike[0].Name))
	}
	return strings.Join(models, ", ")
}

// churnRate is the range that the phases reached. Warm-up is gentle on purpose,
// so it counts only when nothing else churned.
func churnRate(phases []result.Phase) string {
	var rates, warmupRates []float64
	for _, p := range phases {
		switch {
		case p.ChurnRate <= 0:
		case p.Warmup:
			warmupRates = append(warmupRates, p.ChurnRate)
		default:
			rates = append(rates, p.ChurnRate)
		}
	}
	if len(rates) == 0 {
		rates = warmupRates
	}
	if len(rates) == 0 {
		return ""
	}
	low := number(slices.Min(rates))
	high := number(slices.Max(rates))
	return low + textIf(high != low, " to "+high)
}

func (r run) traceNext() Block {
	command := Command{Title: "Name the line that leaks"}
	if r.Run != nil {
		command.Line = r.Run.Trace
	}
	return command
}

func (r run) rerun() Block {
	command := Command{Title: "Run it again"}
	if r.Run != nil {
		command.Line = r.Run.Rerun
	}
	return command
}
