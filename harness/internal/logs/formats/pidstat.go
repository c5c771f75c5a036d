package formats

import (
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
	"github.com/gpusoak/gpusoak/harness/internal/logs/samples"
	"github.com/gpusoak/gpusoak/harness/internal/logs/table"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
	"github.com/gpusoak/gpusoak/harness/internal/logs/times"
)

// pidstat is the output of pidstat -r, with or without its other reports.
var pidstat = format{name: "pidstat", dialect: func() table.Dialect {
	var log pidstatLog
	return table.Dialect{
		Conventions:        samples.Conventions{BareUnit: numbers.KiB, NeverGroups: true, ZeroMeansGone: true},
		MatchProcessHeader: matchProcesses(log.matchHeader),
		SplitProcessRow:    splitProcessRow,
		Specificity:        1, // its headers have the usual names of a list of processes, and its own too
		RowPatterns:        pidstatRows,
		ReadBanner:         log.readBanner,
		Describe:           describeProcessColumn,
		RowsStartWithTime:  true,
	}
}}

const pidstatUsage = `\d+ REAL REAL SCALED SCALED REAL%? \S.*`

var (
	// Once there is a header, a row that looks like these and did not fit it is damaged, or is not a sample.
	pidstatRows = []table.RowPattern{
		table.NewRowPattern("UID,PID,minflt/s,majflt/s,VSZ,RSS,%MEM,Command", `\S+ `+pidstatUsage).OnlyWithoutHeader(),
		table.NewRowPattern("PID,minflt/s,majflt/s,VSZ,RSS,%MEM,Command", pidstatUsage).OnlyWithoutHeader(),
	}
	// pidstatBanner captures what follows the host's name, which starts with the date.
	pidstatBanner = text.Regexp(`(?i)^Linux \S+ \(.*?\)\s+(.*)`)
)

type pidstatLog struct {
	sawBanner bool
}

func (p *pidstatLog) readBanner(line table.Line) bool {
	match := pidstatBanner().FindStringSubmatch(line.Text)
	if match == nil {
		return false
	}
	if date, _, ok := times.Scan(match[1]); ok {
		line.SetTime(date)
	}
	p.sawBanner = true
	return true
}

func (p *pidstatLog) matchHeader(h processHeader) []string {
	hasOwnColumn := h.has("minflt/s", "fd-nr")
	// Its other reports, such as that of CPU time, are known only by the banner above them.
	isOtherReport := p.sawBanner && (h.afterTime || h.startsWithTimeColumn())
	if !h.has("pid", "tgid") || !h.has("command") || !hasOwnColumn && !isOtherReport {
		return nil
	}
	// "Time" or "Average:" stands where the rows have their time, which is not one of their cells.
	if !h.afterTime && (h.startsWithTimeColumn() || strings.HasSuffix(h.names[0], ":")) {
		return h.names[1:]
	}
	return h.names
}
