package table

import (
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
	"github.com/gpusoak/gpusoak/harness/internal/logs/times"
)

// aligned stands for the separator of columns that are lined up with spaces.
const aligned = ' '

// separators are tried in this order, since a cell of a file with semicolons may
// hold commas, but seldom the reverse.
const separators = "\t|;,"

// A row is a line split into a cell for each column.
type row struct {
	cells []string
	// leadingTime is what a shell loop put before the cells.
	leadingTime times.Stamp
	// standalone is set when the row's layout says nothing about the lines below it.
	standalone bool
}

// split splits a line as a row under a header. The cells are valid until the next split.
func (r *reader) split(h *header, line string) (row, bool) {
	w := row{cells: r.cellBuffer[:0]}
	ok := true
	switch {
	case h.separator != aligned:
		w.cells = splitDelimited(w.cells, line, h.separator)
		if !r.mayBeCut || len(w.cells) > len(h.columns) {
			w.cells = h.fitEmptyCells(w.cells)
		}
	case h.origin == fromPosition:
		w.cells = splitAligned(w.cells, line)
	case h.dialect.listsProcesses():
		w.leadingTime, line, _ = times.CutLeading(line)
		w.cells, ok = h.dialect.SplitProcessRow(w.cells, line, h.columns)
		if h.dialect.RowsStartWithTime && !w.leadingTime.Known() {
			ok = false
		}
	default:
		w.cells = splitAligned(w.cells, line)
		if len(w.cells) == len(h.columns)+1 {
			w.leadingTime, _, ok = times.CutLeading(w.cells[0])
		}
		if w.leadingTime.Known() {
			w.cells = slices.Delete(w.cells, 0, 1)
		}
	}
	r.cellBuffer = w.cells
	if ok && len(w.cells) == len(h.columns) {
		return w, true
	}
	if r.rowErr == nil && !r.mayBeCut && h.looksLikeRow(w.cells) {
		r.rowErr = text.LineError(r.line,
			"the row has %d cells, but the header on line %d has %d: quote cells that hold the separator",
			len(w.cells), h.line, len(h.columns))
	}
	return w, false
}

// fitEmptyCells drops or adds empty cells at the end of a row, as writers do either.
func (h *header) fitEmptyCells(cells []string) []string {
	for len(cells) > len(h.columns) && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	if len(cells) == 1 || h.origin == fromPosition {
		return cells // a line of one cell is prose
	}
	for len(cells) < len(h.columns) {
		cells = append(cells, "")
	}
	return cells
}

// looksLikeRow reports whether cells that do not fit the header were still meant as one of its rows.
func (h *header) looksLikeRow(cells []string) bool {
	if !h.certain || !h.dialect.FreeForm || h.origin == fromPosition || len(cells) < 2 {
		return false
	}
	hasNumber := slices.ContainsFunc(cells, numbers.IsInteger)
	return hasNumber && (h.separator != aligned || times.LooksLikeTime(cells[0], true))
}

// splitDelimited appends the cells of a delimited line. Quoted cells may hold the
// separator but not a line end, since a log is read a line at a time: with
// encoding/csv, one quote in a prompt would swallow the rows below it.
func splitDelimited(cells []string, line string, separator byte) []string {
	if separator == '|' {
		line = strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(line), "|"), "|")
	}
	for {
		var quoted string
		line = strings.TrimLeft(line, " ")
		if strings.HasPrefix(line, `"`) {
			quoted, line = cutQuoted(line)
		}
		end := strings.IndexByte(line, separator)
		if end < 0 {
			return append(cells, trimCell(quoted+line))
		}
		cells = append(cells, trimCell(quoted+line[:end]))
		line = line[end+1:]
	}
}

// cutQuoted cuts off the quoted text that s starts with. It cuts nothing if the quote is not closed.
func cutQuoted(s string) (quoted, rest string) {
	for i := 1; i < len(s); i++ {
		if s[i] != '"' {
			continue
		}
		if i+1 == len(s) || s[i+1] != '"' {
			return strings.ReplaceAll(s[1:i], `""`, `"`), s[i+1:]
		}
		i++
	}
	return "", s
}

// trimCell drops padding and Markdown's emphasis.
func trimCell(cell string) string {
	cell = strings.TrimSpace(cell)
	if cell != "" && (cell[0] == '*' || cell[0] == '`') {
		return strings.Trim(cell, "*` ")
	}
	return cell
}

// splitAligned appends the cells of a line that is lined up with spaces. It keeps
// together a date and its time, a number and its unit, and usage / limit.
func splitAligned(cells []string, line string) []string {
	line = strings.TrimSpace(line)
	for line != "" {
		var cell string
		cell, line = cutAlignedCell(line)
		cells = append(cells, cell)
		line = strings.TrimLeft(line, " \t")
	}
	return cells
}

func cutAlignedCell(line string) (cell, rest string) {
	unbracketed := strings.TrimPrefix(line, "[")
	if _, rest, isTime := times.Scan(unbracketed); isTime {
		return strings.TrimSuffix(unbracketed, rest), strings.TrimLeft(rest, "]:,")
	}
	cell, rest = text.CutField(line)
	for {
		next, afterNext := text.CutField(rest)
		if next == "" || !continuesCell(cell, next) {
			return trimCell(strings.TrimRight(cell, ":,")), rest
		}
		rest = afterNext
		cell = strings.TrimSuffix(line, rest)
	}
}

func continuesCell(cell, next string) bool {
	endsAtFirstSlash := strings.IndexByte(cell, '/') == len(cell)-1
	if endsAtFirstSlash || next == "/" {
		return true
	}
	isNumber := (numbers.IsDigit(cell[0]) || cell[0] == '~') && numbers.IsDigit(cell[len(cell)-1])
	if !isNumber {
		return false
	}
	unit, _, _ := strings.Cut(strings.TrimRight(next, ":,"), "/")
	if len(unit) == 1 {
		return unit == "%" || unit == "B" // another letter is more likely a cell of its own
	}
	return numbers.IsUnit(unit) || times.Unit(unit) != 0
}
