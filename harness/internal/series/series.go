// Package series has the one type for a metric's samples, which runs and logs
// both produce and the detector judges. It also collects samples in bounded
// memory and thins them for charts. Both keep each stretch's lowest and highest
// sample: the floor is what shows a leak, and a spike is what a reader looks for.
package series

import (
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
)

// Series is one metric of one subject over time.
type Series struct {
	Subject string
	Metric  catalog.MetricName
	// Start is the time of hour zero, or the zero time when that is unknown.
	Start time.Time
	// Hours are ascending.
	Hours []float64
	// Values are in the metric's unit. NaN is a missing sample.
	Values []float64

	// Missing is the share of a log that is gaps: cells with no value, or holes in its usual pace.
	Missing float64

	// Quantum is the last printed digit. Zero takes the greatest common divisor of bytes,
	// one for a count, and a very fine digit for other units.
	Quantum float64
	// Level is the subject's size, where Values are only a part of it: the resident memory
	// of a series of held memory. Zero takes that of the values.
	Level float64
	// Limit is the level to forecast against. Zero is none.
	Limit float64
	// LimitSince is the hour from which it has had that limit. Before that it may have had a higher one.
	LimitSince float64

	// Restarts are the hours at which a new life of the subject began.
	Restarts []float64
	// Recycled is set when the subject is meant to restart.
	Recycled bool
	// Anonymous is set when nothing identifies the process, so that restarts must be inferred from drops.
	// A container's ID does not, since Docker keeps it when it restarts the container.
	Anonymous bool
	// Heap is set for the part of a runtime's heap that is in use, which a collection can all but empty.
	Heap bool
	// Resumed is set when gaps of unknown length lie between the lives.
	Resumed bool

	// WarmUpRises counts the steps that it took in a warm-up, which Values leave out.
	WarmUpRises int

	// Totals has a trigger's running total at each sample, for a log that counts its events.
	Totals map[catalog.TriggerName][]float64
	// Rests are the quiet stretches of a phased run, in order.
	Rests []Rest
}

// Rest is the quiet stretch after a phase.
type Rest struct {
	// From and To are in hours.
	From, To float64
	// Phase is the index in the scenario of the phase that it follows, and Name is that phase's.
	Phase int
	Name  string
	// Repeat counts from 1. It is 0 after a phase that runs once.
	Repeat int
	// Totals has each trigger's events from the start of the run to the end of this rest. Time is not among them.
	Totals map[catalog.TriggerName]float64
}

// Rises counts the values that are above the one before.
func Rises(values []float64) (count int) {
	for i := 1; i < len(values); i++ {
		if values[i] > values[i-1] {
			count++
		}
	}
	return count
}
