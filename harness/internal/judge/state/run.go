// Package state follows a record row by row, and keeps what several checks need
// to know: the phases, the workers, the agents' metrics and the gaps in sampling.
// Only a Builder changes it. Checks get a Run, whose methods only read.
//
// It does no I/O, and what it keeps of samples, workers and tenants is bounded.
package state

import (
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

// Options is what is known of a record besides its rows.
type Options struct {
	Header record.Header
	// End is nil for a run that was killed or is still going.
	End *record.End
	// Live is set while the run is still going.
	Live bool
	// AllSamples keeps an unthinned copy of each metric for its chart, at a cost in memory.
	AllSamples bool
}

// Run is what the rows so far say about a run.
type Run struct {
	options Options
	// abandoned is set when the rest of the rows could not be read.
	abandoned bool

	timeline   timeline
	triggers   triggers
	events     eventLog
	coverage   coverage
	agents     agents
	observers  map[string]*Observer // by vantage
	pollCounts map[string]pollCount // by vantage
	workers    workers
	tenants    tenants
	inside     insideSources
}

// Header is what was known when the run began.
func (r *Run) Header() record.Header { return r.options.Header }

// End gives the end marker, and false if the run has none.
func (r *Run) End() (record.End, bool) {
	if r.options.End == nil {
		return record.End{}, false
	}
	return *r.options.End, true
}

// Live reports whether the run is still going.
func (r *Run) Live() bool { return r.options.Live }

// Complete reports whether the run reached its planned end.
func (r *Run) Complete() bool {
	end, ended := r.End()
	return ended && end.Cut == "" && !r.abandoned
}

// AllSamples reports whether charts are to have every sample.
func (r *Run) AllSamples() bool { return r.options.AllSamples }
