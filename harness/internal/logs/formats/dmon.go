package formats

import (
	"slices"
	"strings"
	"unicode"

	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
	"github.com/gpusoak/gpusoak/harness/internal/logs/table"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
	"github.com/gpusoak/gpusoak/harness/internal/logs/times"
)

// dmon is the output of nvidia-smi dmon, which has a row for each GPU.
var dmon = format{name: "nvidia-smi-dmon", dialect: func() table.Dialect {
	log := monitorLog{command: "dmon"}
	dialect := gpuDialect(log.readLine)
	// This is for its CSV after someone has rearranged the columns.
	dialect.MatchHeader = func(names []string) bool { return hasHeader(names, "fb") && hasHeader(names, "bar1") }
	return dialect
}}

// monitorColumns has a column from each group that -s selects.
var monitorColumns = []string{"pwr", "sm", "mclk", "pviol", "fb", "sbecc", "rxpci"}

// A monitorLog reads the table that dmon and pmon share.
type monitorLog struct {
	command string
	// names are those of the last header, from "gpu" on. They are nil outside the tool's output.
	names   []string
	hasDate bool
}

func (m *monitorLog) readLine(line table.Line) bool {
	if strings.HasPrefix(line.Text, `"`) { // a spreadsheet has saved the CSV
		line.Time, line.Text, _ = times.CutLeading(strings.ReplaceAll(line.Text, `"`, ""))
		line.Text = strings.TrimSpace(line.Text)
	}
	if header, isComment := strings.CutPrefix(line.Text, "#"); isComment {
		return m.readHeader(line, monitorCells(strings.ToLower(header)))
	}
	if m.names == nil || numbers.CountDigits(line.Text) == 0 {
		return false
	}
	if m.hasDate {
		line = cutMonitorDate(line)
	}
	cells := monitorCells(line.Text)
	isRow := len(cells) > 1 && numbers.IsInteger(cells[0]) && (cells[1] == "-" || numbers.IsInteger(cells[1]))
	if !isRow {
		return false
	}
	if m.command == "pmon" {
		cells = joinCommand(cells, m.names)
	}
	switch {
	case !slices.Contains(m.names, "fb"):
		line.Skipped++
		return true
	case len(cells) != len(m.names):
		return line.Damaged()
	case m.command == "pmon" && isIdleRow(cells, m.names):
		return true
	}
	return line.TakeRow(m.names, cells)
}

// readHeader takes the line of names, and the line of units below it.
func (m *monitorLog) readHeader(line table.Line, names []string) bool {
	if slices.Contains(names, "idx") {
		return m.names != nil
	}
	start := slices.Index(names, "gpu")
	isOwn := func(name string) bool { return slices.Contains(monitorColumns, name) }
	if start < 0 || start > 2 || !slices.ContainsFunc(names, isOwn) {
		return false
	}
	if slices.Contains(names, "pid") != (m.command == "pmon") {
		m.names = nil
		return false
	}
	m.names = names[start:]
	m.hasDate = slices.Contains(names, "date")
	if !slices.Contains(names, "fb") {
		line.Refuse(`has no "fb" column, and "mem" is how busy the memory was, not how much is in use: ` +
			"log with nvidia-smi " + m.command + " -s um -o DT")
	}
	return true
}

// monitorCells splits a line that is aligned, or that --format csv wrote.
func monitorCells(line string) []string {
	return strings.FieldsFunc(line, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) })
}

// cutMonitorDate cuts off 20260131, and takes it with the time of day after it for the line's time.
func cutMonitorDate(line table.Line) table.Line {
	day, rest := text.CutField(line.Text)
	if numbers.CountDigits(day) != len("YYYYMMDD") {
		return line
	}
	clock, rest, hasClock := times.CutLeading(rest)
	date, hasDate := times.Parse(day[:4] + "-" + day[4:6] + "-" + day[6:8])
	if hasClock && hasDate {
		line.Time = clock.On(date)
	}
	line.Text = rest
	return line
}
