package fleet

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/across/compare"
	"github.com/gpusoak/gpusoak/harness/result"
)

// trait is a fact of a node that has a result. It is empty when it is not known.
type trait struct {
	name string
	of   func(*result.FleetNode) string
}

const agentVersions = "agent versions"

// traits are what may explain a failure besides the driver and the model.
var traits = []trait{
	{"kernel", func(n *result.FleetNode) string { return factsOf(n).Kernel }},
	{"OS", func(n *result.FleetNode) string { return factsOf(n).OS }},
	{"GPUs in the run", func(n *result.FleetNode) string { return strconv.Itoa(len(factsOf(n).GPUs)) }},
	{"runtime", func(n *result.FleetNode) string { return n.Result.Run.Runtime }},
	{"gpusoak", func(n *result.FleetNode) string { return n.Result.Run.Gpusoak }},
	{agentVersions, func(n *result.FleetNode) string {
		var releases []string
		for _, a := range n.Result.Agents {
			if a.Version != "" {
				releases = append(releases, compare.Stem(a.Name)+" "+a.Version)
			}
		}
		slices.Sort(releases)
		return strings.Join(slices.Compact(releases), " + ")
	}},
}

func factsOf(n *result.FleetNode) *result.Node { return cmp.Or(n.Result.Node, &result.Node{}) }

// differing names the traits in which no node that fails is like any that passes.
func differing(failed, passed []answer, cause result.Cause) []string {
	if len(passed) == 0 || cause == result.FollowsNodes && min(len(failed), len(passed)) < severalNodes {
		return nil
	}
	var names []string
	for _, t := range traits {
		seen := map[string]bool{}
		for _, a := range failed {
			seen[t.of(a.node)] = true
		}
		if !seen[""] && !slices.ContainsFunc(passed, func(a answer) bool { return t.of(a.node) == "" || seen[t.of(a.node)] }) {
			names = append(names, t.name)
		}
	}
	return names
}
