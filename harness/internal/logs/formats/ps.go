package formats

import (
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/logs/column"
	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
	"github.com/gpusoak/gpusoak/harness/internal/logs/samples"
	"github.com/gpusoak/gpusoak/harness/internal/logs/table"
)

// ps is the output of ps, with any columns.
var ps = format{name: "ps", dialect: func() table.Dialect {
	return table.Dialect{
		Conventions:        samples.Conventions{BareUnit: numbers.KiB, ZeroMeansGone: true},
		MatchProcessHeader: matchProcesses(matchPSHeader),
		SplitProcessRow:    splitProcessRow,
		Specificity:        -1, // other tools use its column names too
		RowPatterns:        psRows,
		Describe:           describeProcessColumn,
		TimeIsAge:          true,
		IgnoredProgram:     "grep", // ps aux | grep NAME finds itself
	}
}}

var psRows = []table.RowPattern{
	table.NewRowPattern("USER,PID,%CPU,%MEM,VSZ,RSS,TTY,STAT,STARTED,TIME,COMMAND",
		`\S+ \d+ [\d.,]+ REAL \d+ \d+ \S+ [A-Z][a-z<+]* (\S+|[a-z]{3} \d+) \d+:\d\d\S* \S.*`),
}

func matchPSHeader(h processHeader) []string {
	hasPID := h.has("pid", "tgid")
	hasRSS := h.has("rss", "rsz")
	allUsual := h.usual() == len(h.names)
	mostlyUsual := h.usual()*4 > len(h.names)*3
	switch {
	case h.startsWithTimeColumn():
		return nil
	case hasRSS && h.isUpperCase() && (hasPID || allUsual):
		return h.names
	case hasRSS && hasPID && mostlyUsual && len(h.names) > 2:
		return h.names
	case hasPID && h.isUpperCase() && h.usual() > 2 && !mentionsMemory(h):
		// A listing with no memory in it is recognised too, so that its rows are not taken for samples.
		return h.names
	}
	return nil
}

func mentionsMemory(h processHeader) bool {
	hasUnit := func(name string) bool { return column.Describe(name).Unit.Known() }
	return h.has("mem", "memory") || slices.ContainsFunc(h.names, hasUnit)
}
