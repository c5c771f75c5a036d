// Package column works out what a column of a log holds from the words of its
// header, or from the name and labels of a Prometheus metric.
package column

import (
	"strings"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
	"github.com/gpusoak/gpusoak/harness/internal/logs/times"
)

// Role is what a column is read for.
type Role uint8

// What a column can be read for.
const (
	Ignored    Role = iota
	Time            // the time of the row
	Value           // the samples of a metric
	Limit           // the most that a value may reach
	Name            // names the series
	Command         // names the series too, but may change while its PID stays
	Scope           // tells apart series of one name: a namespace, host or GPU
	ID              // a PID or container ID
	ThreadID        // the thread that the row is about
	StartTime       // when a process started, which is not read but holds spaces
	MetricName      // says what the row's value measures
	UnitName        // says what the row's value is in
	Tag             // unexplained text, which may turn out to name the series
	Total           // the running total of a trigger's events
)

// Column is what is known about a column.
type Column struct {
	Header string
	// Key identifies the column from one header line to the next.
	Key  string
	Role Role
	// Understood is set when the header holds nothing but known words.
	Understood bool

	// These describe a Value or a Limit.
	Metric catalog.MetricName
	Rank   Rank
	Unit   numbers.Unit
	// Subject is what the header names besides the measure: "api" in api_rss_kb.
	Subject string
	// Labels tell the column from others with the same subject.
	Labels []string

	// Times describes a Time.
	Times times.Hint
	// Events describes a Total, or a column that may turn out to be one.
	Events Events
	// Identity says whose the column is, if it is a Prometheus series.
	Identity Identity

	// Prefix goes before a cell that is only a number, as in "GPU 0".
	Prefix string
	// NameOrder picks among several columns that could name the series: the lowest does.
	NameOrder int
}

// The prefixes of numbers that identify something.
const (
	GPUPrefix = "GPU "
	PIDPrefix = "pid "
)

// Named returns a column with a known header and no role yet.
func Named(header string) Column {
	return Column{Header: header, Key: strings.ToLower(header), Understood: true}
}

// Describe reads a header that a person chose.
func Describe(header string) Column {
	if name, labels, ok := parseSelector(header); ok {
		col := DescribeMetric(name, labels)
		col.Header = header
		col.Key = header
		return col
	}
	col := Named(header)
	if header == "#" {
		return col
	}
	known, isKnown := knownHeaders[Normalize(header)]
	if !isKnown {
		col.readWords()
		return col
	}
	known.Header = col.Header
	known.Key = col.Key
	known.Understood = true
	return known
}

// readWords gives the column its role from the separate words of its header.
func (col *Column) readWords() {
	w := readWording(col.Header)
	col.Understood = w.subject == ""
	col.Subject = w.subject
	col.Unit = w.unit

	metric, rank := w.measure()
	saysTime := w.has[clock] || w.has[elapsed] || w.timeUnit != 0 && col.Understood
	isRate := w.timeUnit != 0 && strings.Contains(col.Header, "/")
	isCapacity := w.has[total] && !w.has[used]
	switch {
	case saysTime && !w.measuresMemory() && rank == Unnamed:
		// cpu_time and gc_seconds are not the time of the row. "min" may be minutes as well as minimum.
		if col.Understood && (!w.has[unrelated] || w.timeUnit == time.Minute) {
			col.Role = Time
			col.Times = times.Hint{Unit: w.timeUnit, Elapsed: w.has[elapsed]}
		}
	case w.has[unrelated], isRate, w.has[count] && w.measuresMemory():
	case w.has[limit] && !w.has[used], isCapacity && metric == catalog.GPUMemory:
		col.Role = Limit
		col.Metric = metric
	case isCapacity && col.Understood && rank >= General:
		// This is the size of the machine, as free(1) gives it.
	default:
		col.Measure(metric, rank)
		if rank == Unnamed {
			col.Understood = col.Understood && Normalize(col.Header) != ""
			col.Subject = withoutUnit(col.Header, w.unit)
		}
	}
}

// Measure makes the column hold the samples of a metric.
func (col *Column) Measure(metric catalog.MetricName, rank Rank) {
	col.Role = Value
	col.Metric = metric
	col.Rank = rank
}

// IsUnnamedValue reports whether the column holds values, but its header does not say of what.
func (col *Column) IsUnnamedValue() bool {
	return col.Role == Value && col.Rank == Unnamed
}

// IsNamedValue reports whether the column holds values, and its header says of what.
func (col *Column) IsNamedValue() bool {
	return col.Role == Value && col.Rank != Unnamed
}

// InBytes reports whether the column's metric is a size, and not a count.
func (col *Column) InBytes() bool {
	return col.Metric == catalog.Memory || col.Metric == catalog.GPUMemory
}

// IsLimitOf reports whether this Limit column applies to a Value column.
func (col *Column) IsLimitOf(value *Column) bool {
	sameSubject := col.Subject == "" || col.Subject == value.Subject
	return value.InBytes() && col.Metric == value.Metric && sameSubject
}

// TotalName is the header without any labels, which the columns that add up to one total share.
func (col *Column) TotalName() string {
	if name, _, hasLabels := strings.Cut(col.Header, "{"); hasLabels && name != "" {
		return name
	}
	return col.Header
}

// Label returns a cell as it appears in the name of a series.
func (col *Column) Label(cell string) string {
	if numbers.IsInteger(cell) {
		return col.Prefix + cell
	}
	return cell
}
