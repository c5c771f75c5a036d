package series

import (
	"math"
	"slices"
)

// Buffer collects samples in order of time. When it is full it drops half of
// them, and from then on keeps only the lowest and highest of each stretch.
type Buffer struct {
	// Most bounds the samples that are kept; zero keeps all.
	Most int

	hours, values []float64
	count         int
	latest        float64 // hour

	// stride is how many samples are reduced to their lowest and highest. It is zero while all are kept.
	stride int
	// pending counts the samples of the stretch in progress, whose extremes are low and high.
	pending   int
	low, high point
}

type point struct{ hour, value float64 }

// Add appends a sample, unless it is not finite.
func (s *Buffer) Add(hour, value float64) {
	if !finite(value) {
		return
	}
	s.count++
	s.latest = hour
	if s.stride == 0 {
		s.keep(point{hour, value})
	} else {
		s.addToStretch(point{hour, value})
	}
	if s.Most > 0 && len(s.hours) >= s.Most {
		s.halve()
	}
}

func (s *Buffer) keep(p point) {
	s.hours = append(s.hours, p.hour)
	s.values = append(s.values, p.value)
}

func (s *Buffer) addToStretch(p point) {
	if s.pending == 0 || p.value < s.low.value {
		s.low = p
	}
	if s.pending == 0 || p.value >= s.high.value {
		s.high = p
	}
	s.pending++
	if s.pending == s.stride {
		s.flush()
	}
}

// halve keeps exactly half of the samples, to match the doubled stride. With any
// fewer, the early hours would be thinned more than the later ones each time.
func (s *Buffer) halve() {
	kept := Extremes(s.values, (len(s.values)+1)/2)
	s.hours = Pick(s.hours, kept)
	s.values = Pick(s.values, kept)
	s.stride = max(4, 2*s.stride)
}

// flush ends the stretch in progress, and keeps its extremes in order of time.
func (s *Buffer) flush() {
	if s.pending == 0 {
		return
	}
	first, second := s.low, s.high
	if second.hour < first.hour {
		first, second = second, first
	}
	s.keep(first)
	if second.hour > first.hour {
		s.keep(second)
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
