package formats

import (
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/logs/column"
	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
	"github.com/gpusoak/gpusoak/harness/internal/logs/samples"
	"github.com/gpusoak/gpusoak/harness/internal/logs/table"
)

// grafana is the CSV that a Grafana panel exports.
var grafana = format{name: "grafana", dialect: func() table.Dialect {
	return table.Dialect{
		Conventions: samples.Conventions{FreeForm: true, Units: numbers.UnitMeanings{KBIsDecimal: true}},
		MatchHeader: matchGrafanaHeader,
		Specificity: -1, // "Time" may also be a column that a script put before a tool's own
	}
}}

func matchGrafanaHeader(names []string) bool {
	// Old versions write a row for each series and time.
	if len(names) == 3 && hasHeader(names, "series") && hasHeader(names, "time") && hasHeader(names, "value") {
		return true
	}
	// Newer ones write a column for each series, headed by its legend.
	return len(names) > 1 && names[0] == "Time" && !slices.ContainsFunc(names[1:], namesMeasure)
}

// namesMeasure reports whether a header is one such as "RSS", which says what was measured and not of whom.
func namesMeasure(header string) bool {
	col := column.Describe(header)
	return col.Understood && col.Role != column.Name && col.Role != column.Scope
}
