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
		MatchProcessHeader: matchPSHeader,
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

func matchPSHeader(h table.ProcessHeader) []string {
	hasPID := h.Has("pid", "tgid")
	hasRSS := h.Has("rss", "rsz")
	allUsual := h.Usual == len(h.Names)
	mostlyUsual := h.Usual*4 > len(h.Names)*3
	switch {
	case h.StartsWithTimeColumn:
		return nil
	case hasRSS && h.UpperCase && (hasPID || allUsual):
		return h.Names
	case hasRSS && hasPID && mostlyUsual && len(h.Names) > 2:
		return h.Names
	case hasPID && h.UpperCase && h.Usual > 2 && !mentionsMemory(h):
		// A listing with no memory in it is recognised too, so that its rows are not taken for samples.
		return h.Names
	}
	return nil
}

func mentionsMemory(h table.ProcessHeader) bool {
	hasUnit := func(name string) bool { return column.Describe(name).Unit.Known() }
	return h.Has("mem", "memory") || slices.ContainsFunc(h.Names, hasUnit)
}
