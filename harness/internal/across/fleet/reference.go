package fleet

import (
	"cmp"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/across/compare"
	"github.com/gpusoak/gpusoak/harness/result"
)

// leastNodes is the fewest nodes among which one can be an outlier, and whose variation can be measured.
const leastNodes = 5

// class is what nodes must share for their figures to be alike, the driver aside.
type class struct {
	test
	model string
	gpus  int // an agent holds more for each, and the load grows with them
}

func classOf(n *result.FleetNode) class { return class{testOf(n), n.Model, len(machineOf(n).GPUs)} }

// reference sums up the finished runs of some nodes, so that another can be compared with them.
type reference struct {
	nodes int
	// typical is a made-up result, with the commonest verdicts and the median figures.
	typical *result.Result
	// tallies counts the verdicts of each finding that the runs have.
	tallies map[findingKey]tally
	// thresholds has, for each figure, the highest value that variation between nodes explains.
	thresholds map[findingKey]float64
}

func newReference(nodes []*result.FleetNode) *reference {
	ref := &reference{nodes: len(nodes), tallies: map[findingKey]tally{}, thresholds: map[findingKey]float64{}}
	var typicalFindings []nodeFinding
	for _, same := range findingsByKey(nodes) {
		ref.tallies[keyOf(same[0].Finding)] = tally{
			failed: len(withVerdict(same, result.Fail)),
			passed: len(withVerdict(same, result.Pass)),
		}
		// A finding that few nodes have is not typical, and so is not missed on a node without it.
		if 2*len(same) >= len(nodes) {
			typicalFindings = append(typicalFindings, typicalFinding(same))
		}
	}

	// Rates are scaled by a run's length and load, so those are taken from one real run.
	middle := medianBy(nodes, func(n *result.FleetNode) float64 { return float64(n.Result.Counts.Processes) }).Result
	ref.typical = withFindings(&result.Result{
		Complete:  true,
		Simulated: middle.Simulated,
		Counts:    middle.Counts,
		Run:       middle.Run,
		Node:      middle.Node,
		Driver:    &result.Driver{Survey: typicalSurvey(nodes)},
	}, typicalFindings)
	ref.addFigures(nodes)
	return ref
}

// typicalFinding is the median leak if most nodes fail, and otherwise the finding with the median level.
func typicalFinding(same []nodeFinding) nodeFinding {
	level := func(f nodeFinding) float64 { return f.Level }
	rate := func(f nodeFinding) float64 { return cmp.Or(f.PerHour, &result.Interval{}).Value }
	failed := withVerdict(same, result.Fail)
	passed := withVerdict(same, result.Pass)
	switch {
	case len(failed) > len(passed):
		return medianBy(failed, rate)
	case len(passed) > 0:
		return medianBy(passed, level)
	}
	return medianBy(same, level)
}

// addFigures sets the thresholds, and gives the typical result its driver's figures.
func (ref *reference) addFigures(nodes []*result.FleetNode) {
	var all []figure
	for _, n := range nodes {
		all = append(all, figuresOf(normalized(n))...)
	}
	for _, same := range groupBy(all, func(f figure) findingKey { return f.key }) {
		median := medianBy(same, valueOf)
		ref.thresholds[median.key] = threshold(same, median.value)
		switch median.key.check {
		case compare.LatencyCheck:
			ref.typical.Driver.Latency = append(ref.typical.Driver.Latency, median.latency)
		case compare.ContextCheck:
			ref.typical.Driver.ContextBytes = median.value
		}
	}
}

// withFindings is a copy of r with these findings and their agents, named without PIDs.
func withFindings(r *result.Result, findings []nodeFinding) *result.Result {
	copied := *r
	copied.Findings = nil
	copied.Agents = nil
	for _, original := range findings {
		f := *original.Finding
		f.Subject = compare.WithoutPID(f.Subject)
		copied.Findings = append(copied.Findings, f)
		agent := original.agent()
		listed := slices.ContainsFunc(copied.Agents, func(a result.Agent) bool { return a.Name == f.Subject })
		if agent != nil && !listed {
			copied.Agents = append(copied.Agents, result.Agent{Name: f.Subject, Trace: agent.Trace, Speed: agent.Speed})
		}
	}
	return &copied
}

// normalized is a node's result with one finding for each key, under the names that all nodes share.
func normalized(n *result.FleetNode) *result.Result { return withFindings(n.Result, worstFindings(n)) }

// changes compares a node with the typical one, which the sentences call oldName.
func (ref *reference) changes(n *result.FleetNode, oldName string) []result.Change {
	typical := result.Entry{Path: oldName, Result: ref.typical}
	c := compare.Against(typical, result.Entry{Path: newRun, Result: normalized(n)}, oldName)
	ref.allowForVariation(c)
	return c.Findings
}

// allowForVariation turns a change for the worse into a note, if every figure behind
// it is within the variation between the reference's nodes.
func (ref *reference) allowForVariation(c *result.Comparison) {
	oldSubjects := map[string]string{}
	for _, pair := range c.Pairs {
		if pair.Old != nil && pair.New != nil {
			oldSubjects[pair.New.Subject] = pair.Old.Subject
		}
	}
	explained := map[findingKey]bool{}
	for _, f := range figuresOf(c.New.Result) {
		oldKey := f.key
		oldKey.subject = compare.WithoutPID(cmp.Or(oldSubjects[f.key.subject], f.key.subject))
		limit, known := ref.thresholds[oldKey]
		if !known {
			continue
		}
		othersExplained, hasOthers := explained[f.changeKey()]
		explained[f.changeKey()] = f.value <= limit && (othersExplained || !hasOthers)
	}
	for i, change := range c.Findings {
		if change.Direction == result.Worse && explained[findingKey{change.Check, change.Subject, change.Metric}] {
			summary := change.Summary + " Nodes like it scatter too widely for that to count."
			c.Findings[i] = compare.NewChange(result.Noted, change.Check, &change.Finding, summary)
		}
	}
}
