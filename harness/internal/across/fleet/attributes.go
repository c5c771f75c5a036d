package fleet

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/across/compare"
	"github.com/gpusoak/gpusoak/harness/result"
)

// attribute is a fact of a node that has a result. Its value is empty when it is not known.
type attribute struct {
	name  string
	value func(*result.FleetNode) string
}

const agentVersions = "agent versions"

// otherCauses are what may explain a failure besides the driver and the GPU model.
var otherCauses = []attribute{
	{"kernel", func(n *result.FleetNode) string { return machineOf(n).Kernel }},
	{"OS", func(n *result.FleetNode) string { return machineOf(n).OS }},
	{"GPUs in the run", func(n *result.FleetNode) string { return strconv.Itoa(len(machineOf(n).GPUs)) }},
	{"runtime", func(n *result.FleetNode) string { return n.Result.Run.Runtime }},
	{"gpusoak", func(n *result.FleetNode) string { return n.Result.Run.Gpusoak }},
	{agentVersions, agentVersionsOf},
	{"tracing and speed", func(n *result.FleetNode) string { return cmp.Or(compare.Modes(n.Result), "off") }},
}

func machineOf(n *result.FleetNode) *result.Node { return compare.NodeOf(n.Result) }

func agentVersionsOf(n *result.FleetNode) string {
	var releases []string
	for _, a := range n.Result.Agents {
		if a.Version != "" {
			releases = append(releases, compare.WithoutPID(a.Name)+" "+a.Version)
		}
	}
	slices.Sort(releases)
	return strings.Join(slices.Compact(releases), " + ")
}

// confounders names the other causes in which every failing node differs from every passing one.
func confounders(failed, passed []nodeFinding, cause result.Cause) []string {
	tooFewToTell := cause == result.FollowsNodes && min(len(failed), len(passed)) < severalNodes
	if len(passed) == 0 || tooFewToTell {
		return nil
	}
	var names []string
	for _, a := range otherCauses {
		if a.separates(failed, passed) {
			names = append(names, a.name)
		}
	}
	return names
}

// separates reports whether the attribute is known for all the nodes, and has no value on both sides.
func (a attribute) separates(failed, passed []nodeFinding) bool {
	failing := map[string]bool{}
	for _, f := range failed {
		failing[a.value(f.node)] = true
	}
	return !failing[""] && !slices.ContainsFunc(passed, func(f nodeFinding) bool {
		value := a.value(f.node)
		return value == "" || failing[value]
	})
}
