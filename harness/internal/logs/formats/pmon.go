package formats

import (
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/logs/table"
)

// pmon is the output of nvidia-smi pmon, which is dmon's table with a row for each process.
var pmon = format{name: "nvidia-smi-pmon", dialect: func() table.Dialect {
	log := monitorLog{command: "pmon"}
	return gpuDialect(log.readLine)
}}

// joinCommand makes one cell of a command that has spaces in it.
func joinCommand(cells, names []string) []string {
	last := len(names) - 1
	if names[last] != "command" || len(cells) <= last {
		return cells
	}
	return append(cells[:last], strings.Join(cells[last:], " "))
}

// isIdleRow finds the row that stands for a GPU with no process.
func isIdleRow(cells, names []string) bool {
	return cells[slices.Index(names, "pid")] == "-"
}
