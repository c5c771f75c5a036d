package fleet

import (
	"cmp"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/across/compare"
	"github.com/gpusoak/gpusoak/harness/result"
)

// question is what a finding answers, in words that are the same on every node.
type question struct {
	check, subject string
	metric         result.Metric
}

func questionOf(f *result.Finding) question {
	return question{f.Check, compare.Stem(f.Subject), f.Metric}
}

// answer is a node's finding on a question.
type answer struct {
	*result.Finding
	node *result.FleetNode
}

// urgency is highest for what counts most against a run.
func urgency(f *result.Finding) int {
	rank := 2 * slices.Index([]result.Verdict{result.Pass, result.Inconclusive, result.Fail}, f.Verdict)
	if f.Accepted == "" {
		rank++
	}
	return rank
}

// answers has one for each question. Of the processes that one pattern matched,
// which nothing pairs across nodes, the worst speaks for all.
func answers(n *result.FleetNode) []answer {
	var all []answer
	at := map[question]int{}
	for i := range n.Result.Findings {
		f := &n.Result.Findings[i]
		q := questionOf(f)
		if j, seen := at[q]; !seen {
			at[q], all = len(all), append(all, answer{f, n})
		} else if cmp.Or(cmp.Compare(urgency(f), urgency(all[j].Finding)), cmp.Compare(f.Level, all[j].Level)) > 0 {
			all[j].Finding = f
		}
	}
	return all
}

// byQuestion gathers the answers of nodes that have results.
func byQuestion(nodes []*result.FleetNode) [][]answer {
	var all []answer
	for _, n := range nodes {
		all = append(all, answers(n)...)
	}
	return partition(all, func(a answer) question { return questionOf(a.Finding) })
}

// partition groups items by a key, in the order in which the keys first come.
func partition[T any, K comparable](items []T, key func(T) K) [][]T {
	var parts [][]T
	at := map[K]int{}
	for _, item := range items {
		k := key(item)
		if _, seen := at[k]; !seen {
			at[k], parts = len(parts), append(parts, nil)
		}
		parts[at[k]] = append(parts[at[k]], item)
	}
	return parts
}

func keep[T any](items []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !wanted(item) })
}

func with(all []answer, verdict result.Verdict) []answer {
	return keep(all, func(a answer) bool { return a.Verdict == verdict })
}

// where points to the nodes that are wanted.
func where(nodes []result.FleetNode, wanted func(*result.FleetNode) bool) []*result.FleetNode {
	var some []*result.FleetNode
	for i := range nodes {
		if wanted(&nodes[i]) {
			some = append(some, &nodes[i])
		}
	}
	return some
}
