package fleet

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/across/compare"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

// These keep a finding to a few lines at any size of fleet.
const (
	mostNamed = 5 // nodes, drivers or models in a list
	mostCells = 8 // platforms that get a line each
)

// findings has the failures first, the most widespread at the top.
func findings(nodes []result.FleetNode) []result.FleetFinding {
	all := []result.FleetFinding{}
	byTest := groupBy(nodesWhere(nodes, hasResult), testOf)
	for _, sameTest := range byTest {
		var scope string // names the test, if there are several
		if len(byTest) > 1 {
			scope = " in " + testOf(sameTest[0]).String()
		}
		for _, same := range findingsByKey(sameTest) {
			failed := withVerdict(same, result.Fail)
			if len(failed) > 0 {
				all = append(all, failure(failed, withVerdict(same, result.Pass), scope))
			}
			inconclusive := filter(same, needsSettling)
			if len(inconclusive) > 0 {
				f := combine(inconclusive)
				f.Summary = fmt.Sprintf("It is inconclusive on %d of %s%s.",
					len(inconclusive), words.Count(len(same), "node"), scope)
				all = append(all, f)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b result.FleetFinding) int {
		bySeverity := cmp.Compare(severity(&b.Finding), severity(&a.Finding))
		return cmp.Or(bySeverity, cmp.Compare(len(b.Nodes), len(a.Nodes)))
	})
	return all
}

// needsSettling passes over a run that was cut off. All its findings are
// inconclusive for one reason, which its node gives.
func needsSettling(f nodeFinding) bool {
	return finished(f.node) && withholdsPass(*f.Finding)
}

// combine makes one finding of several with the same key and verdict, and leaves
// its summary to the caller. It is accepted only if all of them are.
func combine(same []nodeFinding) result.FleetFinding {
	example := slices.MaxFunc(same, func(a, b nodeFinding) int {
		return cmp.Compare(severity(a.Finding), severity(b.Finding))
	})
	f := result.FleetFinding{Finding: result.Finding{
		Check:    example.Check,
		Subject:  compare.WithoutPID(example.Subject),
		Metric:   example.Metric,
		Unit:     compare.UnitOf(example.Finding),
		Verdict:  example.Verdict,
		Accepted: example.Accepted,
		Advisory: example.Advisory,
		Details:  []string{"On " + example.node.Name + ": " + example.Summary},
		Next:     example.Next,
	}}
	for _, own := range same {
		f.Nodes = append(f.Nodes, own.node.Name)
	}
	if len(f.Nodes) > 1 {
		f.Details = append(f.Details, nodeList(f.Nodes))
	}
	return f
}

func nodeList(names []string) string { return "Nodes: " + words.Some(names, mostNamed) + "." }

// failure is the finding of a check that fails on some nodes, with what it follows.
func failure(failed, passed []nodeFinding, scope string) result.FleetFinding {
	cells := cellsOf(slices.Concat(failed, passed))
	b := blameFor(cells)
	blamedNodes := inCells(failed, b.bad)
	controlNodes := inCells(passed, b.clean)
	others := confounders(blamedNodes, controlNodes, b.cause)
	if b.namesPlatform() && slices.Contains(others, agentVersions) && failed[0].agent() != nil {
		b = blame{
			cause:         result.Confounded,
			whyConfounded: "the driver or the GPU model differs together with the agent's version",
		}
	}

	f := combine(failed)
	f.Follows = b.cause
	f.Drivers = b.drivers
	f.Models = b.models
	f.Summary = fmt.Sprintf("It fails on %d of %s%s%s.",
		len(failed), words.Count(len(failed)+len(passed), "node"), scope, b.clause(cells))
	f.Details = append(f.Details, failuresByPlatform(cells)...)
	if len(others) > 0 {
		f.Details = append(f.Details, fmt.Sprintf(
			"The nodes that fail also differ from those that pass in %s, which may be the cause instead.",
			words.List(others, "and")))
	}
	if b.namesPlatform() && min(len(blamedNodes), len(controlNodes)) < severalNodes {
		f.Details = append(f.Details, fmt.Sprintf(
			"One side has fewer than %d nodes, so something else about those nodes may be the cause. "+
				"More nodes would settle it.", severalNodes))
	}
	return f
}

// failuresByPlatform is the evidence for a cause, the worst platform first.
func failuresByPlatform(cells []cell) []string {
	if len(cells) < 2 {
		return nil
	}
	cells = slices.SortedStableFunc(slices.Values(cells), func(a, b cell) int {
		return cmp.Or(cmp.Compare(b.failureRate(), a.failureRate()), cmp.Compare(b.total(), a.total()))
	})
	var lines []string
	for _, c := range cells[:min(mostCells, len(cells))] {
		lines = append(lines, fmt.Sprintf("%s: %d of %d fail.", c.platform, c.failed, c.total()))
	}
	if len(cells) > mostCells {
		rest := sum(cells[mostCells:])
		lines = append(lines, fmt.Sprintf("The other %s: %d of %d fail.",
			words.Count(len(cells)-mostCells, "group"), rest.failed, rest.total()))
	}
	return lines
}

// clause ends the sentence "It fails on 3 of 8 nodes".
func (b blame) clause(all []cell) string {
	drivers := words.Some(b.drivers, mostNamed)
	models := words.Some(b.models, mostNamed)
	switch b.cause {
	case result.FollowsDriver:
		cleanDrivers := words.Some(distinct(b.clean, driverOf), mostNamed)
		return ", and follows the driver version: " + drivers + ". The same GPU model passes on " + cleanDrivers
	case result.FollowsModel:
		cleanModels := words.Some(distinct(b.clean, modelOf), mostNamed)
		return ", and follows the GPU model: " + models + ". The same driver passes on " + cleanModels
	case result.FollowsBoth:
		return ", and follows both the driver version (" + drivers + ") and the GPU model (" + models + ")"
	case result.Confounded:
		return ". The cause cannot be named, as " + b.whyConfounded
	case result.FollowsNodes:
		return ", and is not seen to follow the driver or the GPU model"
	}
	if len(distinct(all, driverOf)) > 1 {
		return ", on every driver tried"
	}
	return ". With none that passes, nothing shows whether it follows the driver"
}
