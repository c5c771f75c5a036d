package history

import (
	"cmp"
	"math"
	"slices"
)

const (
	// sigmas is how many standard deviations out the newest run must lie. A team watches a
	// few dozen figures every night, and turns off a check that raises a false alarm once a week.
	sigmas = 5
	// fewStepsPenalty widens that as Student's t does: a deviation that was
	// measured from a few steps is often far too small.
	fewStepsPenalty = 4
	// The largest step is left out from the first of these counts of steps, and the two
	// largest from the second: a release makes one large step, and a single bad night makes two.
	stepsToDropOne = 3
	stepsToDropTwo = 7
	// runsToImprove is how many runs in a row make an improvement the new standard.
	runsToImprove = 3
	// runsToTrustVariation is how many earlier runs it takes to put a large change
	// down to their variation. With fewer, the variation is too uncertain.
	runsToTrustVariation = 5
)

// typicalIndex is the index of the value to compare the newest with: the median, or
// the highest of the last few where that is lower, so that losing a recent gain counts.
func typicalIndex(values []float64) int {
	indexes := make([]int, len(values))
	for i := range indexes {
		indexes[i] = i
	}
	byValue := func(a, b int) int { return cmp.Compare(values[a], values[b]) }
	highestRecent := slices.MaxFunc(indexes[max(0, len(indexes)-runsToImprove):], byValue)
	slices.SortStableFunc(indexes, byValue)
	median := indexes[len(indexes)/2]
	return slices.MinFunc([]int{median, highestRecent}, byValue)
}

// chanceMargin is how far from the typical value chance alone could put a run. It
// comes from the steps between neighbours, which a lasting change hardly affects.
func chanceMargin(values []float64) float64 {
	var squares []float64
	for i := 1; i < len(values); i++ {
		step := values[i] - values[i-1]
		squares = append(squares, step*step)
	}
	slices.Sort(squares)
	switch {
	case len(squares) == 0:
		return 0
	case len(squares) >= stepsToDropTwo:
		squares = squares[:len(squares)-2]
	case len(squares) >= stepsToDropOne:
		squares = squares[:len(squares)-1]
	}
	sum := 0.0
	for _, square := range squares {
		sum += square
	}
	steps := float64(len(squares))
	deviation := math.Sqrt(sum / steps / 2) // a step holds the variance of two runs
	return sigmas * (1 + fewStepsPenalty/steps) * deviation
}

// standsOut reports whether the newest value is too high for chance to explain.
func standsOut(values []float64, newest float64) bool {
	return newest-values[typicalIndex(values)] > chanceMargin(values)
}
