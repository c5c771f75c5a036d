package fleet

import (
	"cmp"
	"slices"

	"github.com/gpusoak/gpusoak/harness/result"
)

// groupBy groups items by a key, in the order in which the keys first appear.
func groupBy[T any, K comparable](items []T, keyOf func(T) K) [][]T {
	var parts [][]T
	positions := map[K]int{}
	for _, item := range items {
		key := keyOf(item)
		if _, seen := positions[key]; !seen {
			positions[key] = len(parts)
			parts = append(parts, nil)
		}
		parts[positions[key]] = append(parts[positions[key]], item)
	}
	return parts
}

func filter[T any](items []T, wanted func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !wanted(item) })
}

// sortedBy returns a copy, from the lowest value to the highest.
func sortedBy[T any](items []T, value func(T) float64) []T {
	return slices.SortedStableFunc(slices.Values(items), func(a, b T) int { return cmp.Compare(value(a), value(b)) })
}

// medianBy is the item with the middle value, or the lower of two middles.
func medianBy[T any](items []T, value func(T) float64) T {
	return sortedBy(items, value)[(len(items)-1)/2]
}

// nodesWhere points to the nodes that are wanted.
func nodesWhere(nodes []result.FleetNode, wanted func(*result.FleetNode) bool) []*result.FleetNode {
	var some []*result.FleetNode
	for i := range nodes {
		if wanted(&nodes[i]) {
			some = append(some, &nodes[i])
		}
	}
	return some
}
