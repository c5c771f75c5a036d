package state

import (
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/series"
)

const (
	// samplesPerMetric is shared among the agents' series of one metric. Beyond it
	// they keep each stretch's extremes, which leaves their floors as they are.
	samplesPerMetric = 1 << 18
	// leastSamples is what a series may keep however many agents there are.
	leastSamples = 1 << 13
	// observerSamples bounds each series of an observer.
	observerSamples = 1 << 16
	// coarseSamples bounds a series that explains a finding and is not judged itself.
	coarseSamples = 4096
)

// samplesPerSeries is the most that each of so many agents keeps of one metric.
func samplesPerSeries(agents int) int { return max(leastSamples, samplesPerMetric/max(1, agents)) }

// Samples are the readings of one quantity, in order of time.
type Samples struct {
	// bounded is thinned as it fills. It is all that a verdict may depend on.
	bounded series.Buffer
	// all is an unthinned copy for the chart, or nil if none was asked for.
	all *series.Buffer
}

func newSamples(most int, keepAll bool) *Samples {
	s := &Samples{bounded: series.Buffer{Most: most}}
	if keepAll {
		s.all = &series.Buffer{}
	}
	return s
}

func (s *Samples) add(hour, value float64) {
	s.bounded.Add(hour, value)
	if s.all != nil {
		s.all.Add(hour, value)
	}
}

// Count is the number of readings, including those that thinning dropped.
func (s *Samples) Count() int { return s.bounded.Count() }

// keptHours gives the times of the readings that thinning left. Reading a buffer
// ends its stretch in progress, so a copy is read.
func (s *Samples) keptHours() []float64 {
	buffer := s.bounded
	hours, _ := buffer.Since(0)
	return hours
}

// Kept is the number of readings that thinning left.
func (s *Samples) Kept() int { return len(s.keptHours()) }

// Earliest is the hour of the first reading, or zero if there is none.
func (s *Samples) Earliest() float64 {
	hours := s.keptHours()
	if len(hours) == 0 {
		return 0
	}
	return hours[0]
}

// Latest is the hour of the last reading, or zero if there is none.
func (s *Samples) Latest() float64 { return s.bounded.Latest() }

// Rise is how far the floor rose since an hour. It is zero with too few readings.
func (s *Samples) Rise(hour float64) float64 {
	buffer := s.bounded
	return buffer.Rise(hour)
}

// Since copies out the readings that thinning left, from an hour on.
func (s *Samples) Since(hour float64) (hours, values []float64) { return since(s.bounded, hour) }

// ForChart copies out the readings of the whole run. They are thinned unless all samples were asked for.
func (s *Samples) ForChart() (hours, values []float64) {
	if s.all != nil {
		return since(*s.all, 0)
	}
	return since(s.bounded, 0)
}

// since copies out a buffer's samples from an hour on. Reading a buffer closes
// the stretch that it is thinning, so every reader here works on a copy.
func since(buffer series.Buffer, hour float64) (hours, values []float64) {
	hours, values = buffer.Since(hour)
	return slices.Clone(hours), slices.Clone(values)
}
