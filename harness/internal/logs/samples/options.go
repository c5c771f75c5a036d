package samples

import (
	"strings"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/logs/column"
	"github.com/gpusoak/gpusoak/harness/internal/logs/times"
)

// Options override what would be recognised in a log. The zero value overrides nothing.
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
	Triggers     []string      // --trigger
	Pattern      string        // --pattern
}

// Choices lists the columns that the user gave a role.
func (o Options) Choices() []column.Choice {
	var all []column.Choice
	if o.TimeColumn != "" {
		all = append(all, column.Choice{Flag: "--time-column", Column: o.TimeColumn, Role: column.Time})
	}
	if o.NameColumn != "" {
		all = append(all, column.Choice{Flag: "--name-column", Column: o.NameColumn, Role: column.Name})
	}
	for _, name := range o.ValueColumns {
		all = append(all, column.Choice{Flag: "--column", Column: name, Role: column.Value})
	}
	for _, name := range o.Triggers {
		all = append(all, column.Choice{Flag: "--trigger", Column: name, Role: column.Total})
	}
	return all
}

// TimeUnitLength returns the length of --time-unit, or zero if it is absent or unknown.
func (o Options) TimeUnitLength() time.Duration {
	return times.Unit(strings.ToLower(o.TimeUnit))
}
