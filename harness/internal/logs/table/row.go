package table

import (
	"path"
	"slices"
	"strings"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/logs/column"
	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
	"github.com/gpusoak/gpusoak/harness/internal/logs/samples"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
	"github.com/gpusoak/gpusoak/harness/internal/logs/times"
)

// A value is a cell of a row that holds a size or a count.
type value struct {
	column *column.Column
	samples.Reading
}

// summaryLabel matches what a summary row has in place of a time, a number or a name.
var summaryLabel = text.Regexp(`(?i)^(total|sum|average|avg|mean|median|min|max|peak)($|[:. ])`)

// readRow takes the row's samples. It returns false if the line is not a row of this layout.
func (r *reader) readRow(l *layout, w row) bool {
	if l.err != nil || l.isProse(w.cells) {
		return false
	}
	values, valueErr := r.readValues(l, w.cells)
	stamp, badTime := r.readTime(l, w)
	if badTime >= 0 {
		if cell := w.cells[badTime]; len(values) > 0 && !summaryLabel().MatchString(cell) {
			r.rowErr = text.LineError(r.line, "%s in column %s is not a time that can be read: "+
				"write it like 2026-01-31 14:05:00, or pass --time-column or --time-unit",
				text.Quote(cell), text.Quote(l.columns[badTime].Header))
		}
		return false
	}
	if len(values) == 0 {
		return r.readTotalRow(l, w, stamp) || r.readRowWithoutValues(l, w, stamp, valueErr)
	}

	if valueErr != nil {
		r.addBadRow(valueErr)
	}
	if !w.standalone {
		r.current = l
	}
	if l.isIgnored(w.cells) {
		r.LeaveOut(1)
	} else {
		r.collect(l, w, stamp, values)
		r.countGaps(l, w.cells, values)
	}
	return true
}

// readRowWithoutValues takes a row whose values are all missing, as a gap in the current table.
func (r *reader) readRowWithoutValues(l *layout, w row, stamp times.Stamp, valueErr error) bool {
	if valueErr != nil {
		// Without a time, nothing shows that the line was meant as a row.
		if stamp.Known() || len(l.times) > 0 || l.origin == fromDialect {
			r.rowErr = valueErr
		}
		return false
	}
	if r.current != l && l.origin != fromDialect {
		if r.rows == 0 && l.name < 0 && l.id < 0 {
			l.leadingGaps++
		}
		return false // such a row cannot prove a header
	}
	if !stamp.Known() {
		r.collectGap(l, w)
	}
	r.countGaps(l, w.cells, nil)
	r.LeaveOut(1)
	return true
}

// isProse finds a summary, and a sentence that has as many words as a tool's row has cells, such as "limit is 512Mi".
func (l *layout) isProse(cells []string) bool {
	isSummary := func(i int) bool {
		isWord := i >= 0 && cells[i] != "" && !numbers.IsDigit(cells[i][0]) && !strings.Contains(cells[i], " ")
		return isWord && summaryLabel().MatchString(cells[i])
	}
	if l.dialect.FreeForm && l.origin != fromDialect && !l.hasLegends && (isSummary(0) || isSummary(l.name)) {
		return true
	}
	if l.id >= 0 && l.dialect.listsProcesses() && !numbers.IsInteger(cells[l.id]) {
		return true
	}
	return l.cpu >= 0 && !numbers.IsMissing(cells[l.cpu]) && !numbers.IsDigit(cells[l.cpu][0])
}

// isIgnored finds a thread's row, which repeats its process's memory, and a row of the dialect's ignored program.
func (l *layout) isIgnored(cells []string) bool {
	if l.threadID >= 0 && l.id >= 0 {
		if thread := cells[l.threadID]; numbers.IsInteger(thread) && thread != cells[l.id] {
			return true
		}
	}
	ignored := l.dialect.IgnoredProgram
	return ignored != "" && l.name >= 0 && ProgramName(cells[l.name]) == ignored
}

// ProgramName is "python" for "/usr/bin/python train.py", and "postgres" for "postgres: writer".
func ProgramName(command string) string {
	const treeDrawing = "\\_|`-─└├ \t"
	name, _ := text.CutField(strings.TrimLeft(command, treeDrawing))
	if strings.IndexAny(name, "/.~") == 0 || strings.Contains(name, "bin/") {
		name = path.Base(name)
	}
	name = strings.Trim(name, "[]():")
	if name == "" {
		return command
	}
	return name
}

// readValues returns the row's values, which are valid until the next row. The error
// is about the first cell that should have held one and could not be read.
func (r *reader) readValues(l *layout, cells []string) (values []value, err error) {
	if l.hasLegends && r.legend(l, cells[l.name]).Role == column.Total && r.longTotal(l, cells) != nil {
		return nil, nil // the row's value is a running total, and so no sample
	}
	values = r.valueBuffer[:0]
	for _, i := range l.values {
		col := r.valueColumn(l, i, cells)
		if col.Role != column.Value {
			continue
		}
		cell := cells[i]
		used, limit, ok := numbers.ParseUsage(cell)
		if l.unitName >= 0 && !used.Unit.Known() && col.InBytes() && !numbers.IsMissing(cells[l.unitName]) {
			used.Unit, _ = numbers.ParseUnit(cells[l.unitName])
			if !used.Unit.Known() {
				continue // the row measures something else, such as a percentage
			}
		}
		if ok && (!used.Unit.Known() || col.InBytes()) {
			values = append(values, value{col, samples.Reading{Line: r.line, Text: cell, Used: used, Limit: limit}})
			continue
		}
		if err != nil || numbers.IsMissing(cell) {
			continue
		}
		// One of several unnamed columns may hold remarks.
		if col.Rank != column.Unnamed || len(l.values) == 1 || numbers.IsDigit(cell[0]) {
			err = text.LineError(r.line, "%s in column %s is not a size or a count: correct it, or pass --column",
				text.Quote(cell), text.Quote(col.Header))
		}
	}
	r.valueBuffer = values
	return values, err
}

// valueColumn describes a value column. In a long table, a cell of each row does that.
func (r *reader) valueColumn(l *layout, index int, cells []string) *column.Column {
	if l.metricName < 0 {
		return &l.columns[index]
	}
	if col := l.metricColumns[cells[l.metricName]]; col != nil {
		return col
	}
	col := column.Describe(strings.Clone(cells[l.metricName]))
	if col.Role == column.Time && column.ReadEvents(col.Header).Certainty != column.NotEvents {
		col.Role = column.Ignored // "epoch"
	}
	if !slices.Contains([]column.Role{column.Value, column.Ignored, column.Limit, column.Total}, col.Role) {
		// The cell is a name, such as "agent", which as a header would have had another role.
		col = column.Column{Header: col.Header, Key: col.Key, Subject: col.Header}
		col.Measure(catalog.Memory, column.Unnamed)
	}
	r.describeTotal(l, &col)
	if !col.Unit.Known() {
		col.Unit = l.columns[index].Unit
	}
	if len(l.metricColumns) < samples.MaxSeries {
		l.metricColumns[col.Header] = &col
	}
	return &col
}

// readTime returns the row's own time, if it has one. If that cannot be read, bad is
// the index of the column that should have held it; otherwise it is -1.
func (r *reader) readTime(l *layout, w row) (stamp times.Stamp, bad int) {
	prefersDateLines := l.dialect.TimeIsAge && r.sawDateLine && r.Options.TimeColumn == ""
	if w.leadingTime.Known() || len(l.times) == 0 || prefersDateLines {
		return w.leadingTime, -1
	}
	var date times.Stamp
	for _, i := range l.times {
		cell := w.cells[i]
		parsed, number, ok := times.ParseCell(cell, r.timeHint(l, i, cell))
		switch {
		case !ok && i == l.times[0]:
			return times.Stamp{}, i
		case !ok:
		case parsed.Kind == times.DateOnly:
			date = parsed
		case !stamp.Known() || parsed.BetterThan(stamp):
			stamp = parsed
			r.rowTime.text = cell
			r.rowTime.number = number
		}
	}
	switch {
	case !stamp.Known() && len(l.times) > 1:
		return times.Stamp{}, l.times[1]
	case date.Known() && stamp.Kind == times.TimeOfDay:
		return stamp.On(date), -1
	case date.Known() && (!stamp.Known() || stamp.Kind == times.Unitless):
		return date, -1
	}
	return stamp, -1
}

// timeHint is what the header and --time-unit say about a cell of a time column.
func (r *reader) timeHint(l *layout, index int, cell string) times.Hint {
	hint := l.columns[index].Times
	if r.timeUnit == 0 || l.dialect.listsProcesses() {
		return hint
	}
	hint.Unit = r.timeUnit
	// With --time-unit s, 05:30 is minutes and seconds.
	if r.timeUnit == time.Second && strings.Count(cell, ":") == 1 && len(cell) <= len("000:00.000") {
		hint.Elapsed = true
	}
	return hint
}
