package history

import (
	"cmp"
	"math"
	"slices"
)

const (
	// sigmas is how far out the newest run must lie. A team watches a few dozen
	// figures every night, and turns off a check that cries wolf once a week.
	sigmas = 5
	// fewStepsPenalty widens that as Student's t does: a scatter that was
	// measured from a few steps is often far too small.
	fewStepsPenalty = 4
	// One odd step is left out from the first of these counts of steps, and two
	// from the second: a release makes one, and a single bad night makes two.
	stepsToDropOne = 3
	stepsToDropTwo = 7
	// lately is how many runs in a row make an improvement the new standard.
	lately = 3
	// settledRuns is how many earlier runs it takes to put a large change down
	// to scatter. With fewer, the scatter is too uncertain to excuse it.
	settledRuns = 5
)

// typical is the index of the value to hold the newest against: the median, or
// the highest of the last few where that is lower, so that losing a recent gain counts.
func typical(values []float64) int {
	order := make([]int, len(values))
	for i := range order {
		order[i] = i
	}
	byValue := func(a, b int) int { return cmp.Compare(values[a], values[b]) }
	recent := slices.MaxFunc(order[max(0, len(order)-lately):], byValue)
	slices.SortStableFunc(order, byValue)
	return slices.MinFunc([]int{order[len(order)/2], recent}, byValue)
}

// reach is how far above the typical value scatter alone could put a run. It
// comes from the steps between neighbours, which a lasting change hardly affects.
func reach(values []float64) float64 {
	var squares []float64
	for i := 1; i < len(values); i++ {
		squares = append(squares, (values[i]-values[i-1])*(values[i]-values[i-1]))
	}
	slices.Sort(squares)
	switch n := len(squares); {
	case n == 0:
		return 0
	case n >= stepsToDropTwo:
		squares = squares[:n-2]
	case n >= stepsToDropOne:
		squares = squares[:n-1]
	}
	sum, n := 0.0, float64(len(squares))
	for _, square := range squares {
		sum += square
	}
	// A step holds the variance of two runs.
	return sigmas * (1 + fewStepsPenalty/n) * math.Sqrt(sum/n/2)
}

// standsOut reports whether scatter cannot explain the newest value.
func standsOut(values []float64, newest float64) bool {
	return newest-values[typical(values)] > reach(values)
}
