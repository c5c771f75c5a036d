package formats

import (
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
	"github.com/gpusoak/gpusoak/harness/internal/logs/samples"
	"github.com/gpusoak/gpusoak/harness/internal/logs/table"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
	"github.com/gpusoak/gpusoak/harness/internal/logs/times"
)

// mprof is the file that memory_profiler's mprof run writes.
var mprof = format{name: "mprof", dialect: func() table.Dialect {
	var log mprofLog
	return table.Dialect{
		Conventions: samples.Conventions{BareUnit: numbers.MiB, NeverGroups: true, ZeroMeansGone: true},
		ReadLine:    log.readLine,
	}
}}

var mprofHeaders = []string{"name", "MEM", "time"}

type mprofLog struct {
	program string
}

// readLine takes "CMDLINE <command>", "MEM <MiB> <epoch>" and "CHLD <number> <MiB> <epoch>".
func (m *mprofLog) readLine(line table.Line) bool {
	kind, rest := text.CutField(line.Text)
	name := m.program
	switch strings.ToUpper(kind) {
	case "CMDLINE":
		m.program = table.ProgramName(strings.TrimSpace(rest))
		return true
	case "CHLD":
		var child string
		child, rest = text.CutField(rest)
		name = strings.TrimSpace(name + " child " + child)
	case "MEM":
	default:
		return false
	}
	fields := strings.Fields(rest)
	if len(fields) != 2 || numbers.CountDigits(fields[1]) != times.EpochDigits {
		return false
	}
	return line.ReadRow(mprofHeaders, []string{name, fields[0], fields[1]})
}
