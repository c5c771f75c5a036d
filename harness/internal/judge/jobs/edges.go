package jobs

import (
	"math"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
	"github.com/gpusoak/gpusoak/harness/internal/series"
)

// findEdges gives the index of the first sample after each change that may be the start or the end of a job.
func findEdges(samples fit.Points, s series.Series) []int {
	var edges []int
	for _, hour := range s.Restarts {
		if i := samples.Index(hour); i > 0 && i < samples.Len() {
			edges = append(edges, i)
		}
	}
	y := samples.Y
	from := 0
	for i := 1; i < len(y); i++ {
		// Under one PID there is one job, whatever its memory does, for as long as it has any.
		if s.Anonymous && isEdge(y[from:], i-from) || !s.Anonymous && isUnusedEdge(y[i-1], y[i]) {
			edges = append(edges, i)
			from = i
		}
	}
	slices.Sort(edges)
	edges = slices.Compact(edges)
	if s.Anonymous {
		edges = append(edges, slowEdges(y, edges)...)
		slices.Sort(edges)
	}
	return edges
}

func isUnusedEdge(before, after float64) bool {
	return min(before, after) <= mostUnused && math.Abs(after-before) >= leastJob
}

// isEdge reports a large change, or a smaller one that stands alone: a job of much the same size has taken over.
// A lone small rise is an allocator's step, unless it ends a climb that it would otherwise hide.
func isEdge(y []float64, i int) bool {
	change := math.Abs(y[i] - y[i-1])
	switch {
	case change < leastJob:
		return false
	case isLarge(y[i-1], y[i]):
		return true
	case i < 2*edgeSamples || i+edgeSamples > len(y):
		return false
	}
	end := i + 1
	for end < i+edgeSamples && !isLarge(y[end-1], y[end]) {
		end++
	}
	// The first samples since the last edge may be of a job that loads.
	earlier := y[max(i/4, i-quietSamples):i]
	if change < edgeMoves*max(largestMove(earlier), largestMove(y[i:end])) {
		return false
	}
	before := y[i-2*edgeSamples : i]
	return y[i] < y[i-1] || float64(series.Rises(before)) >= climbingShare*float64(len(before))
}

func isLarge(before, after float64) bool {
	return math.Abs(after-before) >= edgeShare*max(before, after)
}

func largestMove(values []float64) (largest float64) {
	for i := 1; i < len(values); i++ {
		largest = max(largest, math.Abs(values[i]-values[i-1]))
	}
	return largest
}

// slowEdges finds where, between other edges, memory leaves or reaches an idle level too slowly to make an edge.
func slowEdges(y []float64, edges []int) (found []int) {
	from := 0
	for _, to := range append(slices.Clip(edges), len(y)) {
		values := y[from:to]
		peak := slices.Max(values)
		if count := idleRun(values, 0, 1, peak); count > 0 {
			found = append(found, from+count)
		}
		if count := idleRun(values, len(values)-1, -1, peak); count > 0 {
			found = append(found, to-count)
		}
		from = to
	}
	return found
}

// idleRun counts the values from one end on that stay at an idle level far under the peak. It is zero for a few.
func idleRun(values []float64, end, direction int, peak float64) (count int) {
	idle := values[end]
	if idle > mostIdle || idle+leastJob > idleShare*peak {
		return 0
	}
	for math.Abs(values[end+direction*count]-idle) <= idleDrift {
		count++
	}
	if count < edgeSamples {
		return 0
	}
	return count
}
