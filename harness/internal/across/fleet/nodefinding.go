package fleet

import (
	"cmp"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/across/compare"
	"github.com/gpusoak/gpusoak/harness/result"
)

// findingKey is what a finding is about.
type findingKey struct {
	check, subject string
	metric         result.Metric
}

// keyOf leaves out the subject's PID, so that the key is the same on every node.
func keyOf(f *result.Finding) findingKey {
	return findingKey{f.Check, compare.WithoutPID(f.Subject), f.Metric}
}

// nodeFinding is a finding, with the node that it is from.
type nodeFinding struct {
	*result.Finding
	node *result.FleetNode
}

// agent is nil unless the subject is one of the node's agents.
func (f nodeFinding) agent() *result.Agent {
	agents := f.node.Result.Agents
	at := slices.IndexFunc(agents, func(agent result.Agent) bool { return agent.Name == f.Subject })
	if at < 0 {
		return nil
	}
	return &agents[at]
}

// severity ranks findings by verdict, and for one verdict puts those that are accepted lower.
func severity(f *result.Finding) int {
	rank := 2 * slices.Index([]result.Verdict{result.Pass, result.Inconclusive, result.Fail}, f.Verdict)
	if f.Accepted == "" {
		rank++
	}
	return rank
}

// worstFindings has one finding for each key. The processes that one pattern matched
// cannot be paired across nodes, so the worst of them, or else the largest, stands for all.
func worstFindings(n *result.FleetNode) []nodeFinding {
	var all []nodeFinding
	positions := map[findingKey]int{}
	for i := range n.Result.Findings {
		f := &n.Result.Findings[i]
		key := keyOf(f)
		at, seen := positions[key]
		switch {
		case !seen:
			positions[key] = len(all)
			all = append(all, nodeFinding{f, n})
		case cmp.Or(cmp.Compare(severity(f), severity(all[at].Finding)), cmp.Compare(f.Level, all[at].Level)) > 0:
			all[at].Finding = f
		}
	}
	return all
}

// findingsByKey groups the worst findings of nodes that have results.
func findingsByKey(nodes []*result.FleetNode) [][]nodeFinding {
	var all []nodeFinding
	for _, n := range nodes {
		all = append(all, worstFindings(n)...)
	}
	return groupBy(all, func(f nodeFinding) findingKey { return keyOf(f.Finding) })
}

func withVerdict(all []nodeFinding, verdict result.Verdict) []nodeFinding {
	return filter(all, func(f nodeFinding) bool { return f.Verdict == verdict })
}
