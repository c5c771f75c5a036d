package column

import (
	"slices"
	"strconv"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
)

// Choice is a column that the user gave a role with a flag.
type Choice struct {
	Flag string
	// Column is a header, or a position from 1.
	Column string
	Role   Role
}

// Find returns the index of the chosen column, or -1. It tries the exact header,
// then the position, and then the header without its unit in brackets.
func (c Choice) Find(columns []Column) int {
	want := strings.TrimSpace(c.Column)
	exact := slices.IndexFunc(columns, func(col Column) bool { return strings.EqualFold(col.Header, want) })
	if exact >= 0 {
		return exact
	}
	if position, err := strconv.Atoi(want); err == nil && position <= len(columns) {
		return position - 1
	}
	return slices.IndexFunc(columns, func(col Column) bool {
		bare, _, _ := strings.Cut(strings.ReplaceAll(col.Header, "[", "("), "(")
		return strings.EqualFold(strings.TrimSpace(bare), want)
	})
}

// IsCalled reports whether a name is the column's header, or that of its Prometheus metric.
func (col *Column) IsCalled(name string) bool {
	name = strings.TrimSpace(name)
	return strings.EqualFold(col.Header, name) || strings.EqualFold(col.TotalName(), name)
}

// Ask makes the column the running total that --trigger asked for with this value.
func (col *Column) Ask(value string) {
	col.Role = Total
	if col.Events.Name == "" {
		col.Events = ReadEvents(col.Header)
	}
	col.Events.Certainty = Asked
	col.Events.AskedAs = value
}

// Choose gives the column the role that the user asked for, and takes the rest from its header.
func (col *Column) Choose(role Role) {
	col.Role = role
	if role == Time && col.Times.Unit == 0 {
		col.Times.Unit = readWording(col.Header).timeUnit
	}
	if role != Value {
		return
	}
	col.Rank = Chosen
	switch {
	case col.Metric != "":
	case col.Key == "nproc":
		col.Metric = catalog.Children
	default:
		col.Metric, _ = readWording(col.Header).measure()
	}
}
