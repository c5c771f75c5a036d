package formats

import (
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/logs/table"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
	"github.com/gpusoak/gpusoak/harness/internal/logs/times"
)

// nvidiaQuery is the output of nvidia-smi -q, where "Used" is said of three kinds of memory.
var nvidiaQuery = format{name: "nvidia-smi-q", dialect: func() table.Dialect {
	var log queryLog
	return gpuDialect(log.readLine)
}}

var (
	queryGPU        = text.Regexp(`(?i)^GPU [\da-f]{4,8}:[\da-f]{2}:[\da-f]{2}\.\d$`)
	queryGPUHeaders = []string{"GPU", "FB Used", "total"}
)

type queryLog struct {
	// inReport is set from a report's title to the first line that is not part of it.
	inReport bool
	gpu      string
	// section is the last line with no value, in lower case.
	section string
	total   string
	// inMIG is set when the next memory is a MIG device's, which comes before its GPU's own.
	inMIG bool
}

func (q *queryLog) readLine(line table.Line) bool {
	switch {
	case strings.HasPrefix(line.Text, "====") && strings.Contains(line.Text, "NVSMI LOG"):
		q.inReport = true
		return true
	case strings.HasPrefix(line.Text, "GPU ") && queryGPU().MatchString(line.Text):
		*q = queryLog{inReport: true, gpu: line.Text}
		return true
	case !q.inReport:
		return false
	}
	name, value, hasValue := strings.Cut(line.Text, " : ")
	name = strings.ToLower(strings.TrimSpace(name))
	isIndented := strings.Contains(line.Whole, "  "+line.Text)
	inFrameBuffer := q.section == "fb memory usage" || q.section == "memory usage"
	switch {
	case !hasValue && !isIndented:
		q.inReport = false
	case !hasValue:
		q.section = name
		q.inMIG = q.inMIG || name == "mig device"
	case name == "timestamp":
		if stamp, ok := times.Parse(strings.TrimSpace(value)); ok {
			line.SetTime(stamp)
		}
	case name == "total":
		q.total = value
	case name == "used" && inFrameBuffer && q.inMIG:
		q.inMIG = false
		line.LeaveOut(1)
	case name == "used" && inFrameBuffer:
		return line.TakeRow(queryGPUHeaders, []string{q.gpu, value, q.total})
	}
	return q.inReport
}
