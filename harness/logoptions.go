package harness

import "time"

// LogOptions override what would be recognised in a log. The zero value overrides nothing.
type LogOptions struct {
	Format       string
	TimeColumn   string // a header name, or a number from 1
	NameColumn   string
	ValueColumns []string
	Unit         string        // of values
	TimeUnit     string        // of elapsed times that carry none
	DateOrder    string        // dmy or mdy
	Decimal      string        // point or comma
	Interval     time.Duration // between the rows of a log with no times
	Triggers     []string      // the columns of running totals, in place of those that would be recognised
	// Pattern is a regular expression that says where a line has its sample, with the
	// groups value and, if there are any, time, name, unit and gpu.
	Pattern string
}
