package formats

import (
	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
	"github.com/gpusoak/gpusoak/harness/internal/logs/samples"
	"github.com/gpusoak/gpusoak/harness/internal/logs/table"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
)

// kubectlTop is the output of kubectl top pod or kubectl top node.
var kubectlTop = format{name: "kubectl-top", dialect: func() table.Dialect {
	return table.Dialect{
		Conventions: samples.Conventions{Units: numbers.UnitMeanings{LettersAreDecimal: true}},
		MatchHeader: func(names []string) bool {
			return hasHeader(names, "cpu_cores") && hasHeader(names, "memory_bytes")
		},
		RowPatterns:     kubectlRows,
		MatchHeaderless: kubectlMemory().MatchString,
	}
}}

const kubectlUsage = `\d+[mnu]? \d+[KMGT]i`

// kubectlMemory matches a row from which awk has kept the name and the memory.
var kubectlMemory = text.Regexp(`^[a-z][a-z\d.-]*\s+\d+[KMGT]i$`)

var kubectlRows = []table.RowPattern{
	table.NewRowPattern("NAME,CPU(cores),MEMORY(bytes)", `NAME `+kubectlUsage),
	// The first of two names is the namespace after -A, and the pod after --containers.
	table.NewRowPattern("NAMESPACE,NAME,CPU(cores),MEMORY(bytes)", `NAME NAME `+kubectlUsage),
	table.NewRowPattern("NAMESPACE,POD,NAME,CPU(cores),MEMORY(bytes)", `NAME NAME NAME `+kubectlUsage),
	table.NewRowPattern("NAME,CPU(cores),CPU%,MEMORY(bytes),MEMORY%", `NAME \d+m \d+% \d+[KMGT]i \d+%`),
}
