package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/gpusoak/gpusoak/harness/internal/across/compare"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

// What sentences call the two sides.
const (
	oldRun     = "its old run"
	newRun     = "its new run"
	typicalOld = "a typical old node"
)

// Compare says what got worse from one fleet to another. A node is compared with its
// own old run or, if it has none, as a canary does not, with the old nodes of its class.
func Compare(before, after result.Entry) *result.Comparison {
	before.Fleet = unpackSurveys(before.Fleet)
	after.Fleet = unpackSurveys(after.Fleet)
	old := newBaseline(before.Fleet)
	var changes []result.Change
	add := func(node string, own ...result.Change) {
		for _, c := range own {
			c.Nodes = []string{node}
			changes = append(changes, c)
		}
	}
	inNewFleet := map[string]bool{}
	sharesNodes := false
	for i := range after.Fleet.Nodes {
		n := &after.Fleet.Nodes[i]
		inNewFleet[n.Name] = true
		sharesNodes = sharesNodes || old.byName[n.Name] != nil
		add(n.Name, old.nodeChanges(n)...)
	}
	// Canaries share no name with the old fleet, whose nodes are then not expected again.
	for _, n := range nodesWhere(before.Fleet.Nodes, hasResult) {
		if sharesNodes && !inNewFleet[n.Name] {
			add(n.Name, compare.Blocker("absent nodes",
				"It is in the old fleet and not in the new.", "Test it again, or leave it out of the old fleet."))
		}
	}

	c := &result.Comparison{
		Version:     result.Version,
		Kind:        "comparison",
		Simulated:   before.Fleet.Simulated || after.Fleet.Simulated,
		Old:         withoutResults(before),
		New:         withoutResults(after),
		Differences: differences(before.Fleet, after.Fleet),
		Findings:    append(old.medianChanges(after.Fleet), merge(changes)...),
	}
	c.Verdict = compare.Verdict(c.Findings)
	return c
}

// baseline is the old fleet, indexed for comparing.
type baseline struct {
	byName  map[string]*result.FleetNode
	byClass map[class]*reference
	byTest  map[test]*reference
}

func newBaseline(f *result.Fleet) baseline {
	b := baseline{
		byName:  map[string]*result.FleetNode{},
		byClass: map[class]*reference{},
		byTest:  map[test]*reference{},
	}
	for i := range f.Nodes {
		b.byName[f.Nodes[i].Name] = &f.Nodes[i]
	}
	nodes := nodesWhere(f.Nodes, finished)
	for _, same := range groupBy(nodes, classOf) {
		b.byClass[classOf(same[0])] = newReference(same)
	}
	for _, same := range groupBy(nodes, testOf) {
		b.byTest[testOf(same[0])] = newReference(same)
	}
	return b
}

// nodeChanges is what changed on a node of the new fleet, with anything that keeps it from passing.
func (b baseline) nodeChanges(n *result.FleetNode) []result.Change {
	noWholeRun := compare.Blocker("nodes without a whole run", n.Reason, "Test it again.")
	if n.Result == nil {
		return []result.Change{noWholeRun}
	}
	changes := b.runChanges(n)
	passWithheld := n.Verdict == result.Inconclusive && n.Result.Verdict == result.Pass
	if !finished(n) || passWithheld {
		// The failures that such a run proves still count. The rest is unsettled for one reason.
		proven := filter(changes, func(c result.Change) bool {
			return c.Direction == result.Worse || c.Direction == result.Failing
		})
		return append(proven, noWholeRun)
	}
	was := b.byName[n.Name]
	if was != nil && testedGPUs(n) < testedGPUs(was) {
		summary := fmt.Sprintf("Its old run tested %s, and its new run %d.",
			words.Count(testedGPUs(was), "GPU"), testedGPUs(n))
		const next = "See that it still has them all, and test those again."
		changes = append(changes, compare.Blocker("untested GPUs", summary, next))
	}
	return changes
}

func testedGPUs(n *result.FleetNode) int { return n.GPUs - n.Untested }

// runChanges compares a node's run with the closest match that the old fleet has.
func (b baseline) runChanges(n *result.FleetNode) []result.Change {
	was := b.byName[n.Name]
	sameClass := b.byClass[classOf(n)]
	sameTest := b.byTest[testOf(n)]
	hasOldRun := was != nil && hasResult(was)
	switch {
	case hasOldRun && (finished(was) || sameTest == nil):
		before := result.Entry{Path: oldRun, Result: was.Result}
		c := compare.Against(before, result.Entry{Path: newRun, Result: n.Result}, oldRun)
		// Two runs of one node differ by chance, and somewhere in a large fleet by much.
		if sameClass != nil && sameClass.nodes >= leastNodes {
			sameClass.allowForVariation(c)
		}
		return c.Findings
	case sameClass != nil:
		return sameClass.changes(n, typicalOld)
	case sameTest != nil:
		note := compare.NewChange(result.Noted, compare.ComparableCheck, &result.Finding{Subject: "GPUs"},
			"No old node ran on the same model and number of GPUs, so it is held against all of them.")
		return append(sameTest.changes(n, typicalOld), note)
	}
	return []result.Change{compare.Blocker("nodes without a like",
		"No old node has a whole run of "+testOf(n).String()+".",
		"Run one scenario on both fleets, on real drivers or on simulated ones.")}
}

// medianChanges compares each class's typical figures with the old ones. A rise on
// all nodes counts even when no single node is beyond the old fleet's variation.
func (b baseline) medianChanges(f *result.Fleet) []result.Change {
	changes := []result.Change{}
	for _, same := range groupBy(nodesWhere(f.Nodes, finished), classOf) {
		before := b.byClass[classOf(same[0])]
		if before == nil || min(before.nodes, len(same)) < leastNodes {
			continue
		}
		after := newReference(same)
		typical := compare.Against(
			result.Entry{Result: before.typical}, result.Entry{Result: after.typical}, typicalOld)
		for _, c := range typical.Findings {
			// A verdict that got worse is reported for each node.
			_, isVerdict := after.tallies[keyOf(&c.Finding)]
			if c.Direction == result.Worse && !isVerdict {
				c.Summary = fmt.Sprintf("At the median of %s with %s: %s",
					words.Count(len(same), "node"), cmp.Or(same[0].Model, "no GPU"), c.Summary)
				changes = append(changes, c)
			}
		}
	}
	return changes
}

// merge makes one change of those that went the same way on several nodes.
func merge(changes []result.Change) []result.Change {
	type changeKey struct {
		findingKey
		direction result.Direction
	}
	groupOf := func(c result.Change) changeKey { return changeKey{keyOf(&c.Finding), c.Direction} }

	var merged []result.Change
	for _, same := range groupBy(changes, groupOf) {
		var nodes []string
		for _, own := range same {
			nodes = append(nodes, own.Nodes...)
		}
		nodes = slices.Compact(nodes)

		c := same[0]
		c.Subject = compare.WithoutPID(c.Subject)
		c.Nodes = nodes
		where := nodes[0]
		if len(nodes) > 1 {
			where = words.Count(len(nodes), "node") + ", such as " + nodes[0]
			c.Details = append(slices.Clone(c.Details), nodeList(nodes))
		}
		c.Summary = "On " + where + ": " + c.Summary
		c.Notes = firstNotes(same)
		if c.Direction == result.Same {
			// The names of the unchanged nodes would be nearly all of the JSON.
			c.Nodes = nil
			c.Details = nil
		}
		merged = append(merged, c)
	}
	return merged
}

// firstNotes is the notes of the first node that has any, under its name.
func firstNotes(same []result.Change) []string {
	at := slices.IndexFunc(same, func(c result.Change) bool { return len(c.Notes) > 0 })
	if at < 0 {
		return nil
	}
	var notes []string
	for _, note := range same[at].Notes {
		notes = append(notes, "On "+same[at].Nodes[0]+": "+note)
	}
	return notes
}

// withoutResults leaves out the nodes' results, which each fleet's own result has.
func withoutResults(e result.Entry) result.Entry {
	f := *e.Fleet
	f.Nodes = slices.Clone(f.Nodes)
	for i := range f.Nodes {
		f.Nodes[i].Result = nil
	}
	return result.Entry{Path: e.Path, Fleet: &f}
}

// comparedAttributes are listed where two fleets differ in them.
var comparedAttributes = append([]attribute{
	{"driver", func(n *result.FleetNode) string { return n.Driver }},
	{"GPU model", func(n *result.FleetNode) string { return n.Model }},
	{"scenario", func(n *result.FleetNode) string { return n.Result.Run.Scenario }},
}, otherCauses...)

func differences(before, after *result.Fleet) []result.Difference {
	all := []result.Difference{
		{Fact: "nodes", Old: strconv.Itoa(len(before.Nodes)), New: strconv.Itoa(len(after.Nodes))},
	}
	for _, a := range comparedAttributes {
		all = append(all, result.Difference{Fact: a.name, Old: a.valuesIn(before), New: a.valuesIn(after)})
	}
	return filter(all, func(d result.Difference) bool { return d.Old != d.New })
}

// valuesIn lists the first few known values that the attribute has in a fleet.
func (a attribute) valuesIn(f *result.Fleet) string {
	seen := map[string]bool{}
	for _, n := range nodesWhere(f.Nodes, hasResult) {
		seen[a.value(n)] = true
	}
	delete(seen, "")
	return words.Some(slices.SortedFunc(maps.Keys(seen), byVersion), mostNamed)
}
