package formats

import (
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/logs/column"
	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
	"github.com/gpusoak/gpusoak/harness/internal/logs/samples"
	"github.com/gpusoak/gpusoak/harness/internal/logs/table"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
)

// nvidiaSMI is the CSV of nvidia-smi --query-gpu or --query-compute-apps.
var nvidiaSMI = format{name: "nvidia-smi", dialect: func() table.Dialect {
	return table.Dialect{
		Conventions:     samples.Conventions{BareUnit: numbers.MiB, WholeNumbers: true, PerGPU: true},
		MatchHeader:     func(names []string) bool { return slices.ContainsFunc(names, nvidiaHeader().MatchString) },
		MatchHeaderless: nvidiaRow().MatchString,
		Describe:        describeNvidiaColumn,
	}
}}

var (
	nvidiaHeader = text.Regexp(`(?i)^(memory\.(used|free|total) *\[MiB\]|memory\.used$|` +
		`used_(gpu_)?memory *\[MiB\]|used_gpu_memory$|utilization\.gpu)`)
	// nvidiaRow matches the timestamp that starts a row, or utilisation beside memory.
	nvidiaRow = text.Regexp(`^\s*\d{4}/\d\d/\d\d \d\d:\d\d:\d\d\.\d{3}, |\d %, \d+ MiB|\d MiB, \d+ %`)
)

func describeNvidiaColumn(header string) column.Column {
	col := column.Describe(header)
	switch name := column.Normalize(header); {
	case name == "index":
		col = column.Describe("gpu")
		col.Header = header
	case name == "name", name == "gpu_name":
		col.Role = column.Ignored // it is the model, which all of a node's GPUs share
	case strings.HasPrefix(name, "memory_total"):
		col.Role = column.Limit
		col.Metric = catalog.GPUMemory
	case col.Metric == catalog.Memory:
		col.Metric = catalog.GPUMemory
	}
	return col
}
