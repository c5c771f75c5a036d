package fit

import "slices"

// Median is zero for no values. Of very many, it looks at an even sample.
func Median(values []float64) float64 {
	var few [fewValues]float64
	if len(values) <= medianSample {
		return medianInPlace(append(few[:0], values...))
	}
	sample := make([]float64, medianSample)
	for i := range sample {
		sample[i] = values[i*len(values)/medianSample]
	}
	return medianInPlace(sample)
}

// medianInPlace reorders the values. It sorts only those near the middle, by Hoare's selection.
func medianInPlace(values []float64) float64 {
	n := len(values)
	if n == 0 {
		return 0
	}
	middle := n / 2
	from := 0
	to := n
	for rounds := 0; to-from > sortedValues && rounds < mostSelections; rounds++ {
		split := from + partition(values[from:to])
		if middle < split {
			to = split
		} else {
			from = split
		}
	}
	slices.Sort(values[from:to])
	switch {
	case n%2 == 1:
		return values[middle]
	case from < middle:
		return (values[middle-1] + values[middle]) / 2
	}
	return (slices.Max(values[:middle]) + values[middle]) / 2
}

// partition reorders values so that none before the index that it gives is above any from there on.
func partition(values []float64) int {
	low := 0
	high := len(values) - 1
	pivot := values[high/2]
	for {
		for values[low] < pivot {
			low++
		}
		for values[high] > pivot {
			high--
		}
		if low >= high {
			return high + 1
		}
		values[low], values[high] = values[high], values[low]
		low++
		high--
	}
}
