package compare

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

// Scenario is the name of what was run, and empty for an analysis.
func Scenario(r *result.Result) string { return runOf(r).Scenario }

func runOf(r *result.Result) *result.Run { return cmp.Or(r.Run, &result.Run{}) }

func nodeOf(r *result.Result) *result.Node { return cmp.Or(r.Node, &result.Node{}) }

func models(r *result.Result) string {
	var names []string
	counts := map[string]int{}
	for _, gpu := range nodeOf(r).GPUs {
		name := gpu.Name + ", " + words.Bytes(gpu.MemoryBytes)
		if gpu.MIG {
			name += ", MIG"
		}
		if counts[name]++; counts[name] == 1 {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	for i, name := range names {
		names[i] = fmt.Sprintf("%d × %s", counts[name], name)
	}
	return strings.Join(names, "; ")
}

type fact struct{ name, value string }

// facts leaves out the driver, which is among the releases.
func facts(r *result.Result) []fact {
	node, run := nodeOf(r), runOf(r)
	var cpus, memory, length string
	if node.CPUs > 0 {
		cpus, memory = strconv.Itoa(node.CPUs), words.Bytes(node.MemoryBytes)
	}
	if run.Seconds > 0 {
		length = words.Seconds(run.Seconds)
	}
	return []fact{
		{"CUDA", node.CUDA}, {"GPUs", models(r)}, {"host", node.Host}, {"OS", node.OS}, {"kernel", node.Kernel},
		{"CPUs", cpus}, {"RAM", memory}, {"cgroup", node.Cgroup},
		{"scenario", run.Scenario}, {"length", length}, {"runtime", run.Runtime}, {"gpusoak", run.Gpusoak},
	}
}

func differences(before, after *result.Result) []result.Difference {
	all, olds := Releases(before, after), facts(before)
	for i, f := range facts(after) {
		all = differ(all, f.name, olds[i].value, f.value)
	}
	return differ(all, "agents", agentNames(before), agentNames(after))
}

func agentNames(r *result.Result) string {
	var names []string
	for _, a := range r.Agents {
		names = append(names, subject{Agent: a}.stem())
	}
	slices.Sort(names)
	return strings.Join(names, ", ")
}

func differ(all []result.Difference, name, before, after string) []result.Difference {
	if before == after {
		return all
	}
	return append(all, result.Difference{Fact: name, Old: before, New: after})
}

// Releases lists the driver and the agents that changed version. Where an
// agent's version was not given, its command stands in.
func Releases(before, after *result.Result) []result.Difference {
	all := differ(nil, "driver", nodeOf(before).Driver, nodeOf(after).Driver)
	olds, news := subjects(before), subjects(after)
	for n, o := range partners(olds, news) {
		if o < 0 {
			continue
		}
		if then, now := olds[o], news[n]; then.Version+now.Version != "" {
			all = differ(all, now.Name+" version", then.Version, now.Version)
		} else {
			all = differ(all, now.Name+" command", then.Command, now.Command)
		}
	}
	return all
}
