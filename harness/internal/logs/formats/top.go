package formats

import (
	"strconv"
	"strings"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
	"github.com/gpusoak/gpusoak/harness/internal/logs/samples"
	"github.com/gpusoak/gpusoak/harness/internal/logs/table"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
	"github.com/gpusoak/gpusoak/harness/internal/logs/times"
)

// top is the output of top -b.
var top = format{name: "top", dialect: func() table.Dialect {
	return table.Dialect{
		Conventions: samples.Conventions{
			BareUnit:          numbers.KiB,
			NeverGroups:       true,
			RoundsLargeValues: true,
			ZeroMeansGone:     true,
		},
		MatchProcessHeader: matchProcesses(matchTopHeader),
		SplitProcessRow:    splitProcessRow,
		RowPatterns:        topRows,
		ReadBanner:         readTopBanner,
		Describe:           describeProcessColumn,
	}
}}

var (
	topRows = []table.RowPattern{
		table.NewRowPattern("PID,USER,PR,NI,VIRT,RES,SHR,S,%CPU,%MEM,TIME+,COMMAND",
			`\d+ \S+ (rt|-?\d+) -?\d+ SCALED SCALED SCALED [A-Z] [\d.,]+ REAL \d\S* \S.*`),
	}
	// topTitle captures the time, and then each part of the uptime that topUptimeUnits lists.
	topTitle = text.Regexp(
		`(?i)^top - +(\d\d:\d\d:\d\d) +up +(?:(\d{1,4}) days?, *)?(?:(\d\d?):(\d\d)|(\d\d?) min)?`)
	topUptimeUnits = []time.Duration{times.Day, time.Hour, time.Minute, time.Minute}
	topSummary     = text.Regexp(
		`(?i)^(tasks:|threads: +\d+ total|%?cpu[(\d]\S* *:|([KMGT]iB )?(mem|swap) *: .*total)`)
)

func matchTopHeader(h processHeader) []string {
	if h.startsWithTimeColumn() || !h.has("pid", "tgid") || !h.has("res") {
		return nil
	}
	if !h.isUpperCase() && h.usual()*3 < len(h.names) {
		return nil // it is prose
	}
	return h.names
}

// readTopBanner takes the lines above the header.
func readTopBanner(line table.Line) bool {
	if match := topTitle().FindStringSubmatch(line.Text); match != nil {
		if stamp, ok := times.Parse(match[1]); ok {
			line.SetTimeAndUptime(stamp, topUptime(match[2:]))
		}
		return true
	}
	if !topSummary().MatchString(line.Text) {
		return false
	}
	// top -H counts threads where top counts tasks.
	if strings.HasPrefix(strings.ToLower(line.Text), "threads") {
		line.ListsThreads("top")
	}
	return true
}

func topUptime(parts []string) time.Duration {
	var uptime time.Duration
	for i, unit := range topUptimeUnits {
		count, _ := strconv.Atoi(parts[i]) // a part that is absent counts as 0
		uptime += time.Duration(count) * unit
	}
	return uptime
}
