package formats

import (
	"github.com/gpusoak/gpusoak/harness/internal/logs/samples"
	"github.com/gpusoak/gpusoak/harness/internal/logs/table"
)

// plainTable is any table that a person or a script wrote: delimited, aligned,
// Markdown, JSON lines or name=value pairs.
var plainTable = format{name: "table", dialect: func() table.Dialect {
	return table.Dialect{
		Conventions:  samples.Conventions{FreeForm: true},
		LabelledRows: true,
	}
}}
