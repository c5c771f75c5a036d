package series

import (
	"math"
	"slices"
)

// Buffer collects samples in order of time.
type Buffer struct {
	// Most bounds the samples that are kept; zero keeps all.
	Most int

	hours, values []float64
	count         int
	latest        float64 // hour

	stride    int // samples that now become two; zero while all are kept
	pending   int
	low, high point
}

type point struct{ hour, value float64 }

// Add appends a sample, unless it is not finite.
func (s *Buffer) Add(hour, value float64) {
	if !finite(value) {
		return
	}
	s.count, s.latest = s.count+1, hour
	if s.stride == 0 {
		s.hours, s.values = append(s.hours, hour), append(s.values, value)
	} else {
		if s.pending == 0 || value < s.low.value {
			s.low = point{hour, value}
		}
		if s.pending == 0 || value >= s.high.value {
			s.high = point{hour, value}
		}
		if s.pending++; s.pending == s.stride {
			s.flush()
		}
	}
	if s.Most > 0 && len(s.hours) >= s.Most {
		// Exactly half, as the stride doubles: any fewer, and the early hours
		// would be thinned more than the later ones each time.
		keep := Extremes(s.values, (len(s.values)+1)/2)
		s.hours, s.values = Pick(s.hours, keep), Pick(s.values, keep)
		s.stride = max(4, 2*s.stride)
	}
}

func (s *Buffer) flush() {
	if s.pending == 0 {
		return
	}
	first, second := s.low, s.high
	if second.hour < first.hour {
		first, second = second, first
	}
	s.hours, s.values = append(s.hours, first.hour), append(s.values, first.value)
	if second.hour > first.hour {
		s.hours, s.values = append(s.hours, second.hour), append(s.values, second.value)
	}
	s.pending = 0
}

// Count is the number of samples that were added.
func (s *Buffer) Count() int { return s.count }

// Latest is the hour of the last sample that was added, kept or not.
func (s *Buffer) Latest() float64 { return s.latest }

func finite(value float64) bool { return !math.IsNaN(value) && !math.IsInf(value, 0) }

// Since gives the samples that are kept, from an hour on.
func (s *Buffer) Since(hour float64) (hours, values []float64) {
	s.flush()
	start, _ := slices.BinarySearch(s.hours, hour)
	return s.hours[start:], s.values[start:]
}

// Rise is how far the floor rose from the first fifth of the samples since an
// hour to the last fifth. It is zero when there are too few.
func (s *Buffer) Rise(hour float64) float64 {
	_, values := s.Since(hour)
	fifth := len(values) / 5
	if fifth == 0 {
		return 0
	}
	return slices.Min(values[len(values)-fifth:]) - slices.Min(values[:fifth])
}

// Extremes chooses about most indexes of values: the first, the last, and the
// lowest and highest of equal stretches. What is not finite is never chosen.
func Extremes(values []float64, most int) []int {
	width := 1
	if most > 0 && len(values) > most {
		width = (2*len(values) + most - 1) / most
	}
	var keep []int
	last := -1
	for start := 0; start < len(values); start += width {
		end := min(start+width, len(values))
		low, high, first := -1, -1, -1
		for i := start; i < end; i++ {
			if !finite(values[i]) {
				continue
			}
			if last = i; first < 0 {
				first, low, high = i, i, i
			}
			if values[i] < values[low] {
				low = i
			}
			if values[i] >= values[high] {
				high = i
			}
		}
		if first < 0 {
			continue
		}
		if len(keep) == 0 {
			keep = append(keep, first)
		}
		keep = append(keep, min(low, high), max(low, high))
	}
	if last >= 0 {
		keep = append(keep, last)
	}
	return slices.Compact(keep)
}

// Pick copies the values at the indexes.
func Pick(values []float64, indexes []int) []float64 {
	picked := make([]float64, len(indexes))
	for i, index := range indexes {
		picked[i] = values[index]
	}
	return picked
}
