package formats

import (
	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/logs/column"
	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
	"github.com/gpusoak/gpusoak/harness/internal/logs/samples"
	"github.com/gpusoak/gpusoak/harness/internal/logs/table"
)

// gpuDialect is what NVIDIA's tools and gpustat share. They print whole MiB, even where they write MB.
func gpuDialect(readLine func(table.Line) bool) table.Dialect {
	return table.Dialect{
		Conventions: samples.Conventions{
			BareUnit:    numbers.MiB,
			Units:       numbers.UnitMeanings{MBIsBinary: true},
			NeverGroups: true,
			PerGPU:      true,
			EachPID:     true,
		},
		ReadLine: readLine,
		Describe: describeGPUColumn,
	}
}

// describeGPUColumn knows the headers of all of those tools. In dmon and pmon, "mem" is
// the share of the time in which memory was read or written, and so is not read.
func describeGPUColumn(header string) column.Column {
	col := column.Named(header)
	switch col.Key {
	case "gpu", "entity":
		col.Role = column.Scope
		col.Prefix = column.GPUPrefix
		col.NameOrder = -1
	case "time", "#time", "timestamp":
		col.Role = column.Time
	case "host":
		col.Role = column.Scope
	case "pid", "command":
		return describeProcessColumn(header)
	case "process":
		col.Role = column.Name
	case "fb", "fbusd", "memory-usage", "gpu memory", "fb used":
		col.Measure(catalog.GPUMemory, column.General)
	case "fbttl", "total":
		col.Role = column.Limit
		col.Metric = catalog.GPUMemory
	}
	return col
}
