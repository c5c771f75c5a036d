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

const (
	oldRun     = "its old run"
	newRun     = "its new run"
	typicalOld = "a typical old node"
)

// Compare says what got worse from one fleet to another. A node is held against
// its own old run or, as a canary is, against the old nodes of its kind.
func Compare(before, after result.Entry) *result.Comparison {
	then, now := before.Fleet, after.Fleet
	old := newBaseline(then)
	var changes []result.Change
	note := func(node string, own ...result.Change) {
		for _, c := range own {
			c.Nodes = []string{node}
			changes = append(changes, c)
		}
	}
	listed, overlap := map[string]bool{}, false
	for i := range now.Nodes {
		n := &now.Nodes[i]
		listed[n.Name], overlap = true, overlap || old.named[n.Name] != nil
		note(n.Name, old.hold(n)...)
	}
	// Canaries share no name with the rest, which are then not expected again.
	for _, n := range where(then.Nodes, hasResult) {
		if overlap && !listed[n.Name] {
			note(n.Name, compare.Obstacle("absent nodes", "It is in the old fleet and not in the new.", "Test it again, or leave it out of the old fleet."))
		}
	}
	c := &result.Comparison{
		Version: result.Version, Kind: "comparison", Simulated: then.Simulated || now.Simulated,
		Old: outline(before), New: outline(after), Differences: differences(then, now), Findings: append(old.drift(now), merge(changes)...),
	}
	c.Verdict = compare.Verdict(c.Findings)
	return c
}

// baseline is the old fleet, ready to be held against.
type baseline struct {
	named   map[string]*result.FleetNode
	byKind  map[kind]*peers
	byTrial map[trial]*peers
}

func newBaseline(f *result.Fleet) baseline {
	b := baseline{map[string]*result.FleetNode{}, map[kind]*peers{}, map[trial]*peers{}}
	for i := range f.Nodes {
		b.named[f.Nodes[i].Name] = &f.Nodes[i]
	}
	whole := where(f.Nodes, finished)
	for _, alike := range partition(whole, kindOf) {
		b.byKind[kindOf(alike[0])] = newPeers(alike)
	}
	for _, tried := range partition(whole, trialOf) {
		b.byTrial[trialOf(tried[0])] = newPeers(tried)
	}
	return b
}

func (b baseline) hold(n *result.FleetNode) []result.Change {
	lacking := compare.Obstacle("nodes without a whole run", n.Reason, "Test it again.")
	if n.Result == nil {
		return []result.Change{lacking}
	}
	changes := b.changes(n)
	// What a cut-off run proves still counts. The rest is unsettled for one reason.
	if !finished(n) || n.Verdict == result.Inconclusive && n.Result.Verdict == result.Pass {
		return append(keep(changes, func(c result.Change) bool { return c.Direction == result.Worse || c.Direction == result.Failing }), lacking)
	}
	if was := b.named[n.Name]; was != nil && tested(n) < tested(was) {
		changes = append(changes, compare.Obstacle("untested GPUs",
			fmt.Sprintf("Its old run tested %s, and its new run %d.", words.Count(tested(was), "GPU"), tested(n)), "See that it still has them all, and test those again."))
	}
	return changes
}

func tested(n *result.FleetNode) int { return n.GPUs - n.Untested }

func (b baseline) changes(n *result.FleetNode) []result.Change {
	was, like := b.named[n.Name], b.byKind[kindOf(n)]
	switch others := b.byTrial[trialOf(n)]; {
	case was != nil && was.Result != nil && (finished(was) || others == nil):
		c := compare.Against(result.Entry{Path: oldRun, Result: was.Result}, result.Entry{Path: newRun, Result: n.Result}, oldRun)
		// Two runs of one node differ by chance, and somewhere in a large fleet by much.
		if like != nil && like.count >= leastPeers {
			like.excuse(c)
		}
		return c.Findings
	case like != nil:
		return like.hold(n, typicalOld)
	case others != nil:
		return append(others.hold(n, typicalOld), compare.Say(result.Noted, compare.ComparableCheck, &result.Finding{Subject: "GPUs"},
			"No old node ran on the same model and number of GPUs, so it is held against all of them."))
	}
	return []result.Change{compare.Obstacle("nodes without a like", "No old node has a whole run of "+trialOf(n).String()+".",
		"Run one scenario on both fleets, on real drivers or on simulated ones.")}
}

// drift holds each kind's typical figures against the old ones. A rise on all
// nodes counts even where no single node leaves the old scatter.
func (b baseline) drift(now *result.Fleet) []result.Change {
	changes := []result.Change{}
	for _, alike := range partition(where(now.Nodes, finished), kindOf) {
		old := b.byKind[kindOf(alike[0])]
		if old == nil || min(old.count, len(alike)) < leastPeers {
			continue
		}
		fresh := newPeers(alike)
		for _, c := range compare.Against(result.Entry{Result: old.typical}, result.Entry{Result: fresh.typical}, typicalOld).Findings {
			if _, ofRun := fresh.tallies[questionOf(&c.Finding)]; c.Direction == result.Worse && !ofRun {
				c.Summary = fmt.Sprintf("At the median of %s with %s: %s", words.Count(len(alike), "node"), cmp.Or(alike[0].Model, "no GPU"), c.Summary)
				changes = append(changes, c)
			}
		}
	}
	return changes
}

// merge makes one change of those that went the same way on several nodes.
func merge(changes []result.Change) []result.Change {
	type way struct {
		question
		direction result.Direction
	}
	var merged []result.Change
	for _, same := range partition(changes, func(c result.Change) way { return way{questionOf(&c.Finding), c.Direction} }) {
		c := same[0]
		c.Subject, c.Nodes = compare.Stem(c.Subject), nil
		for _, own := range same {
			c.Nodes = append(c.Nodes, own.Nodes...)
		}
		c.Nodes = slices.Compact(c.Nodes)
		on := c.Nodes[0]
		if len(c.Nodes) > 1 {
			on = words.Count(len(c.Nodes), "node") + ", such as " + on
			c.Details = append(slices.Clone(c.Details), "Nodes: "+words.Some(c.Nodes, mostNamed)+".")
		}
		if c.Summary = "On " + on + ": " + c.Summary; c.Direction == result.Same {
			c.Nodes, c.Details = nil, nil // they would be nearly all of the JSON
		}
		merged = append(merged, c)
	}
	return merged
}

// outline leaves out the nodes' results, which each fleet's own result has.
func outline(e result.Entry) result.Entry {
	f := *e.Fleet
	f.Nodes = slices.Clone(f.Nodes)
	for i := range f.Nodes {
		f.Nodes[i].Result = nil
	}
	return result.Entry{Path: e.Path, Fleet: &f}
}

func differences(then, now *result.Fleet) []result.Difference {
	all := []result.Difference{{Fact: "nodes", Old: strconv.Itoa(len(then.Nodes)), New: strconv.Itoa(len(now.Nodes))}}
	for _, t := range append([]trait{
		{"driver", func(n *result.FleetNode) string { return n.Driver }},
		{"GPU model", func(n *result.FleetNode) string { return n.Model }},
		{"scenario", func(n *result.FleetNode) string { return n.Result.Run.Scenario }},
	}, traits...) {
		all = append(all, result.Difference{Fact: t.name, Old: t.values(then), New: t.values(now)})
	}
	return keep(all, func(d result.Difference) bool { return d.Old != d.New })
}

func (t trait) values(f *result.Fleet) string {
	seen := map[string]bool{}
	for _, n := range where(f.Nodes, hasResult) {
		seen[t.of(n)] = true
	}
	delete(seen, "")
	return words.Some(slices.SortedFunc(maps.Keys(seen), byVersion), mostNamed)
}
