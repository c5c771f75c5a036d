package formats

import (
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/logs/column"
	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
	"github.com/gpusoak/gpusoak/harness/internal/logs/samples"
	"github.com/gpusoak/gpusoak/harness/internal/logs/table"
)

// psrecord is the file that psrecord --log writes, plain or as CSV.
var psrecord = format{name: "psrecord", dialect: func() table.Dialect {
	return table.Dialect{
		Conventions: samples.Conventions{
			BareUnit:      numbers.MiB,
			Units:         numbers.UnitMeanings{MBIsBinary: true},
			NeverGroups:   true,
			ZeroMeansGone: true,
		},
		MatchHeader: func(names []string) bool {
			return hasHeader(names, "elapsed_time") && (hasHeader(names, "real_mb") || hasHeader(names, "mem_real"))
		},
		Describe: describePsrecordColumn,
	}
}}

func describePsrecordColumn(header string) column.Column {
	col := column.Describe(header)
	if col.Role == column.Time {
		col.Times.Unit = time.Second
	}
	return col
}
