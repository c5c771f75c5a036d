package series

import "slices"

// Extremes chooses about most indexes of values: the first, the last, and the
// lowest and highest of equal stretches. A most of zero chooses all. What is not
// finite is never chosen.
func Extremes(values []float64, most int) []int {
	first := slices.IndexFunc(values, finite)
	if first < 0 {
		return nil
	}
	last := len(values) - 1
	for !finite(values[last]) {
		last--
	}
	width := 1
	if most > 0 && len(values) > most {
		width = (2*len(values) + most - 1) / most
	}
	keep := []int{first}
	for start := 0; start < len(values); start += width {
		low, high, found := lowAndHigh(values[start:min(start+width, len(values))])
		if found {
			keep = append(keep, start+min(low, high), start+max(low, high))
		}
	}
	return slices.Compact(append(keep, last))
}

// lowAndHigh gives the indexes of the first lowest and the last highest finite value.
func lowAndHigh(values []float64) (low, high int, found bool) {
	for i, value := range values {
		if !finite(value) {
			continue
		}
		if !found || value < values[low] {
			low = i
		}
		if !found || value >= values[high] {
			high = i
		}
		found = true
	}
	return low, high, found
}

// Pick copies the values at the indexes.
func Pick(values []float64, indexes []int) []float64 {
	picked := make([]float64, len(indexes))
	for i, index := range indexes {
		picked[i] = values[index]
	}
	return picked
}
