package compare

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

// Scenario is the name of what was run, and empty for an analysis.
func Scenario(r *result.Result) string { return runOf(r).Scenario }

func runOf(r *result.Result) *result.Run { return cmp.Or(r.Run, &result.Run{}) }

// NodeOf is the machine that a run was on. It is never nil.
func NodeOf(r *result.Result) *result.Node { return cmp.Or(r.Node, &result.Node{}) }

// gpuModels is as in "2 × NVIDIA H100, 80 GiB".
func gpuModels(r *result.Result) string {
	counts := map[string]int{}
	for _, gpu := range NodeOf(r).GPUs {
		name := gpu.Name + ", " + words.Bytes(gpu.MemoryBytes)
		if gpu.MIG {
			name += ", MIG"
		}
		counts[name]++
	}
	var models []string
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		models = append(models, fmt.Sprintf("%d × %s", counts[name], name))
	}
	return strings.Join(models, "; ")
}

type fact struct{ name, value string }

// facts are the same for every result, and in the same order. The driver is among the Releases.
func facts(r *result.Result) []fact {
	node := NodeOf(r)
	run := runOf(r)
	var cpus, memory, length string
	if node.CPUs > 0 {
		cpus = strconv.Itoa(node.CPUs)
		memory = words.Bytes(node.MemoryBytes)
	}
	if run.Seconds > 0 {
		length = words.Seconds(run.Seconds)
	}
	return []fact{
		{"CUDA", node.CUDA},
		{"GPUs", gpuModels(r)},
		{"host", node.Host},
		{"OS", node.OS},
		{"kernel", node.Kernel},
		{"CPUs", cpus},
		{"RAM", memory},
		{"cgroup", node.Cgroup},
		{"scenario", run.Scenario},
		{"length", length},
		{"runtime", run.Runtime},
		{"gpusoak", run.Gpusoak},
		{"agents", agentNames(r)},
		{"actions", actionsOf(r)},
	}
}

func actionsOf(r *result.Result) string {
	var deeds []string
	for _, a := range r.Actions {
		deeds = append(deeds, a.Does)
	}
	return strings.Join(deeds, "; ")
}

func agentNames(r *result.Result) string {
	var names []string
	for _, a := range r.Agents {
		names = append(names, WithoutPID(a.Name))
	}
	slices.Sort(names)
	return strings.Join(names, ", ")
}

// differences lists the releases and the other facts that two runs do not share.
func differences(before, after *result.Result) []result.Difference {
	all := Releases(before, after)
	oldFacts := facts(before)
	for i, f := range facts(after) {
		all = appendIfDifferent(all, f.name, oldFacts[i].value, f.value)
	}
	return all
}

func appendIfDifferent(all []result.Difference, name, before, after string) []result.Difference {
	if before == after {
		return all
	}
	return append(all, result.Difference{Fact: name, Old: before, New: after})
}

// Releases lists the driver and the agents that changed version, tracing or speed. Where an
// agent's version was not given, its command stands in.
func Releases(before, after *result.Result) []result.Difference {
	all := appendIfDifferent(nil, "driver", NodeOf(before).Driver, NodeOf(after).Driver)
	for _, p := range matchSubjects(before, after) {
		if p.before == nil {
			continue
		}
		if p.before.Version != "" || p.after.Version != "" {
			all = appendIfDifferent(all, p.after.Name+" version", p.before.Version, p.after.Version)
		} else {
			all = appendIfDifferent(all, p.after.Name+" command", p.before.Command, p.after.Command)
		}
		all = append(all, modeDifferences(p, before, after)...)
	}
	return all
}
