package fleet

import (
	"cmp"
	"maps"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/across/compare"
	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/result"
)

// addPassedCalls gives each node a finding for the NVML calls that it passed and another node
// failed. A run has none for a call that passes, and without them a failure would follow nothing.
func addPassedCalls(nodes []result.FleetNode) {
	failed := map[string]compare.RunFinding{}
	for _, n := range nodesWhere(nodes, hasResult) {
		for _, f := range n.Result.Findings {
			if f.Check == catalog.NVMLCallsCheck && f.Verdict == result.Fail {
				failed[f.Subject] = compare.RunFinding{Finding: &f, In: n.Result}
			}
		}
	}
	calls := slices.Sorted(maps.Keys(failed))
	for _, n := range nodesWhere(nodes, hasResult) {
		for _, call := range calls {
			if passed := compare.PassedCall(n.Result, failed[call]); passed != nil {
				r := *n.Result
				r.Findings = append(slices.Clip(r.Findings), *passed)
				n.Result = &r
			}
		}
	}
}

// typicalSurvey has each call's commonest answer, at its median latency. It is nil if no node has a survey.
func typicalSurvey(nodes []*result.FleetNode) *result.Survey {
	host := map[string][]*result.CallOutcome{}
	container := map[string][]*result.CallOutcome{}
	typical := &result.Survey{}
	for _, n := range nodes {
		s := cmp.Or(surveyOf(n), &result.Survey{})
		typical.Root = typical.Root || s.Root
		for _, call := range s.Calls {
			host[call.Name] = append(host[call.Name], call.Host)
			container[call.Name] = append(container[call.Name], call.Container)
		}
	}
	if len(host) == 0 {
		return nil
	}
	for _, name := range slices.Sorted(maps.Keys(host)) {
		call := result.Call{Name: name, Host: typicalOutcome(host[name]), Container: typicalOutcome(container[name])}
		typical.Calls = append(typical.Calls, call)
	}
	return typical
}

// typicalOutcome prefers the better of two that are as common, so that the other is seen to be worse.
func typicalOutcome(all []*result.CallOutcome) *result.CallOutcome {
	all = filter(all, func(o *result.CallOutcome) bool { return o != nil })
	if len(all) == 0 {
		return nil
	}
	merit := func(o *result.CallOutcome) int {
		if o.Answer != result.CallOK {
			return -1 << 30
		}
		return len(o.Fields) - len(o.Lacks)
	}
	commonest := slices.MaxFunc(groupBy(all, answerKey), func(a, b []*result.CallOutcome) int {
		return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(merit(a[0]), merit(b[0])))
	})
	byLatency := sortedBy(commonest, func(o *result.CallOutcome) float64 { return o.MedianSeconds })
	return byLatency[(len(byLatency)-1)/2]
}

// callDifferences holds each driver against the one before it on the same GPUs. It also
// holds each node against the others on its driver, where they are too few to have outliers.
func callDifferences(nodes []result.FleetNode) (all []result.CallDifference) {
	surveyed := nodesWhere(nodes, func(n *result.FleetNode) bool { return finished(n) && surveyOf(n) != nil })
	for _, sameClass := range groupBy(surveyed, classOf) {
		byDriver := groupBy(sameClass, func(n *result.FleetNode) string { return n.Driver })
		slices.SortFunc(byDriver, func(a, b []*result.FleetNode) int { return byVersion(a[0].Driver, b[0].Driver) })
		var older *result.Result
		for i, group := range byDriver {
			typical := newReference(group).typical
			if i > 0 {
				changes := callChanges(older, typical, "driver "+byDriver[i-1][0].Driver)
				all = append(all, differencesOn(group, platformOf(group[0]).String(), changes)...)
			}
			older = typical
			if len(group) >= leastNodes {
				continue
			}
			for _, n := range group {
				changes := compare.CallChanges(typical, n.Result, "another node with that driver")
				all = append(all, differencesOn([]*result.FleetNode{n}, n.Name, changes)...)
			}
		}
	}
	return all
}

// callChanges has those that the calls' own findings show, too.
func callChanges(before, after *result.Result, oldName string) []result.Change {
	c := compare.Against(result.Entry{Result: before}, result.Entry{Result: after}, oldName)
	return filter(c.Findings, func(c result.Change) bool { return c.Check == catalog.NVMLCallsCheck })
}

func differencesOn(nodes []*result.FleetNode, where string, changes []result.Change) (all []result.CallDifference) {
	var names []string
	for _, n := range nodes {
		names = append(names, n.Name)
	}
	for _, c := range changes {
		if c.Direction == result.Worse || c.Direction == result.Noted {
			summary := where + ": " + c.Summary
			for _, detail := range c.Details {
				summary += " " + detail
			}
			all = append(all, result.CallDifference{Call: c.Subject, Summary: summary, Nodes: names})
		}
	}
	return all
}
