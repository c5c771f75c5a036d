// Package logs reads the memory logs that people already have. It recognises
// the format from the content and returns series; it judges nothing.
package logs

import "time"

// Options override what would be recognised. The zero value overrides nothing.
type Options struct {
	Format       string        // --input-format
	TimeColumn   string        // --time-column: a header name or a number from 1
	NameColumn   string        // --name-column
	ValueColumns []string      // --column
	Unit         string        // --unit, of values that carry none
	TimeUnit     string        // --time-unit, of elapsed times that carry none
	DateOrder    string        // --date-order: dmy or mdy
	Decimal      string        // --decimal: point or comma
	Interval     time.Duration // --interval, between the rows of a log with no times
}

// Log is what one file held, and what it was taken for.
type Log struct {
	Format  string
	Columns []string // those that were read
	Unit    string
	Samples int      // over all series
	Skipped int      // lines that were not blank, a header or a sample
	Notes   []string // each assumption that the reader should know of
	Series  []Series
}

// Series is one metric of one process, pod or container.
type Series struct {
	Name    string
	Metric  string    // memory, gpu_memory, fds, threads, children or series
	Start   time.Time // of Seconds' zero; the zero time when the log has no dates
	Seconds []float64 // ascending
	Values  []float64 // bytes or counts
	Quantum float64   // the last printed digit; zero for whole bytes or counts
	Limit   float64   // zero when the log gives none

	// Identified is set when the log names the process, by PID or container
	// ID. Restarts are then the seconds at which that changed.
	Identified bool
	Restarts   []float64

	// Processes and Scrapes are running totals at each sample, when the log
	// has such a column.
	Processes, Scrapes []float64
}
