package fleet

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

// These keep a finding to a few lines at any size of fleet.
const (
	mostNamed  = 5
	mostShares = 8
)

// findings has the failures first, the most widespread at the top.
func findings(nodes []result.FleetNode) []result.FleetFinding {
	all := []result.FleetFinding{}
	trials := partition(where(nodes, hasResult), trialOf)
	for _, tried := range trials {
		var scope string
		if len(trials) > 1 {
			scope = " in " + trialOf(tried[0]).String()
		}
		for _, asked := range byQuestion(tried) {
			if failed := with(asked, result.Fail); len(failed) > 0 {
				all = append(all, failure(failed, with(asked, result.Pass), scope))
			}
			// A run that was cut off settles nothing, for the one reason that its node gives.
			open := keep(with(asked, result.Inconclusive), func(a answer) bool { return finished(a.node) && !a.Advisory && a.Accepted == "" })
			if len(open) > 0 {
				f := shared(open)
				f.Summary = fmt.Sprintf("It is inconclusive on %d of %s%s.", len(open), words.Count(len(asked), "node"), scope)
				all = append(all, f)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b result.FleetFinding) int {
		return cmp.Or(cmp.Compare(urgency(&b.Finding), urgency(&a.Finding)), cmp.Compare(len(b.Nodes), len(a.Nodes)))
	})
	return all
}

// shared begins the finding of answers that agree. It is accepted only if all of them are.
func shared(agreed []answer) result.FleetFinding {
	example := slices.MaxFunc(agreed, func(a, b answer) int { return cmp.Compare(urgency(a.Finding), urgency(b.Finding)) })
	q := questionOf(example.Finding)
	f := result.FleetFinding{Finding: result.Finding{
		Check: q.check, Subject: q.subject, Metric: q.metric, Verdict: example.Verdict, Accepted: example.Accepted, Advisory: example.Advisory,
		Details: []string{"On " + example.node.Name + ": " + example.Summary}, Next: example.Next,
	}}
	for _, a := range agreed {
		f.Nodes = append(f.Nodes, a.node.Name)
	}
	if len(f.Nodes) > 1 {
		f.Details = append(f.Details, "Nodes: "+words.Some(f.Nodes, mostNamed)+".")
	}
	return f
}

func failure(failed, passed []answer, scope string) result.FleetFinding {
	f, all := shared(failed), cellsOf(slices.Concat(failed, passed))
	b := attribute(all)
	rivals := differing(b.failing(failed), b.passing(passed), b.cause)
	if len(b.drivers)+len(b.models) > 0 && slices.Contains(rivals, agentVersions) && aboutAgent(failed[0]) {
		b = blame{cause: result.Confounded, why: "the driver or the GPU model differs together with the agent's version"}
	}
	f.Follows, f.Drivers, f.Models = b.cause, b.drivers, b.models
	f.Summary = fmt.Sprintf("It fails on %d of %s%s%s.", len(failed), words.Count(len(failed)+len(passed), "node"), scope, b.clause(all))
	f.Details = append(f.Details, shares(all)...)
	if len(rivals) > 0 {
		f.Details = append(f.Details, "The nodes that fail also differ from those that pass in "+words.List(rivals, "and")+", which may be the cause instead.")
	}
	if len(b.drivers)+len(b.models) > 0 && min(len(b.failing(failed)), len(b.passing(passed))) < severalNodes {
		f.Details = append(f.Details, fmt.Sprintf("One side has fewer than %d nodes, so something else about those nodes may be the cause. More nodes would settle it.", severalNodes))
	}
	return f
}

func aboutAgent(a answer) bool {
	return slices.ContainsFunc(a.node.Result.Agents, func(agent result.Agent) bool { return agent.Name == a.Subject })
}

// shares is the evidence for a cause: how many fail on each driver and model.
func shares(all []cell) []string {
	if len(all) < 2 {
		return nil
	}
	all = slices.Clone(all)
	slices.SortStableFunc(all, func(a, b cell) int {
		return cmp.Or(cmp.Compare(b.rate(), a.rate()), cmp.Compare(b.total(), a.total()))
	})
	var lines []string
	for _, c := range all[:min(mostShares, len(all))] {
		lines = append(lines, fmt.Sprintf("%s: %d of %d fail.", c.makeup, c.failed, c.total()))
	}
	if len(all) > mostShares {
		rest := pool(all[mostShares:])
		lines = append(lines, fmt.Sprintf("The other %s: %d of %d fail.", words.Count(len(all)-mostShares, "group"), rest.failed, rest.total()))
	}
	return lines
}

// clause ends the sentence "It fails on 3 of 8 nodes".
func (b blame) clause(all []cell) string {
	drivers, models := words.Some(b.drivers, mostNamed), words.Some(b.models, mostNamed)
	switch b.cause {
	case result.FollowsDriver:
		return ", and follows the driver version: " + drivers + ". The same GPU model passes on " + words.Some(distinct(b.clean, driverOf), mostNamed)
	case result.FollowsModel:
		return ", and follows the GPU model: " + models + ". The same driver passes on " + words.Some(distinct(b.clean, modelOf), mostNamed)
	case result.FollowsBoth:
		return ", and follows both the driver version (" + drivers + ") and the GPU model (" + models + ")"
	case result.Confounded:
		return ". The cause cannot be named, as " + b.why
	case result.FollowsNodes:
		return ", and is not seen to follow the driver or the GPU model"
	}
	if tried := distinct(all, driverOf); len(tried) > 1 {
		return ", on every driver tried"
	}
	return ". With none that passes, nothing shows whether it follows the driver"
}
