package logs

import (
	"regexp"
	"slices"
	"strings"
)

// A row is a line split into a cell for each column.
type row struct {
	cells []string
	lead  stamp // the time that a loop put before the cells
	// selfDescribed is set when the layout fits this line only.
	selfDescribed bool
}

func (r *textReader) split(h *heading, text string) (row, bool) {
	var w row
	want, ok := len(h.columns), true
	switch {
	case h.separator != aligned:
		w.cells = splitCells(r.cells[:0], text, h.separator)
		for len(w.cells) > want && w.cells[len(w.cells)-1] == "" {
			w.cells = w.cells[:len(w.cells)-1]
		}
		// Writers drop empty cells at the end, but a row of one cell is prose.
		for len(w.cells) < want && len(w.cells) > 1 && !h.guessed {
			w.cells = append(w.cells, "")
		}
	case h.format.listsProcesses() && !h.guessed:
		w.lead, text, _ = cutLeadingStamp(text)
		w.cells, ok = splitProcessRow(r.cells[:0], text, h.columns)
		// pidstat's averages have a word where the time belongs.
		ok = ok && (h.format != formatPidstat || w.lead.kind != untimed)
	default:
		if w.cells = splitAligned(r.cells[:0], text); len(w.cells) == want+1 && !h.guessed {
			if w.lead, _, ok = cutLeadingStamp(w.cells[0]); ok {
				w.cells = slices.Delete(w.cells, 0, 1)
			}
		}
	}
	r.cells = w.cells
	if ok && len(w.cells) == want {
		return w, true
	}
	if h.firm && h.format.freeForm() && !h.guessed && len(w.cells) > 1 && r.misfit == nil &&
		slices.ContainsFunc(w.cells, isInteger) && (h.separator != aligned || looksLikeTime(w.cells[0], true)) {
		r.misfit = lineError(r.line, "the row has %d cells, but the header on line %d has %d: quote cells that hold the separator", len(w.cells), h.line, want)
	}
	return w, false
}

var summaryRows = regexp.MustCompile(`(?i)^(total|sum|average|avg|mean|median|min|max|peak)\b`)

// A reading is one value of a row, not yet in bytes.
type reading struct {
	col         *column
	text        string
	used, limit size
}

// readRow takes the row's samples, if it is a row of this layout.
func (r *textReader) readRow(l *layout, w row) bool {
	if l.problem != nil {
		return false
	}
	if l.id >= 0 && l.format.listsProcesses() && !isInteger(w.cells[l.id]) {
		return false
	}
	if l.cpu >= 0 && !isMissing(w.cells[l.cpu]) && !isDigit(w.cells[l.cpu][0]) {
		return false // "limit is 512Mi" has as many words as a row of kubectl
	}
	readings, unreadable := r.readValues(l, w.cells)
	s, badTime := r.rowStamp(l, w)
	switch {
	case len(readings) > 0 && badTime >= 0:
		if !summaryRows.MatchString(w.cells[badTime]) {
			r.misfit = lineError(r.line, "%s in column %s is not a time that can be read: write it like 2026-01-31 14:05:00, or pass --time-column or --time-unit",
				excerpt(w.cells[badTime]), excerpt(l.columns[badTime].header))
		}
		return false
	case len(readings) == 0 && (badTime >= 0 || s.kind == untimed && len(l.times) == 0 && (unreadable != nil || r.current != l)):
		return false
	case len(readings) == 0 && unreadable != nil:
		r.misfit = unreadable
		return false
	case unreadable != nil:
		r.misfits.add(unreadable)
	}
	if len(readings) == 0 && r.current != l {
		return false // a row with no values cannot prove a header
	}
	if !w.selfDescribed {
		r.current = l
	}
	if len(readings) == 0 && s.kind == untimed {
		r.recordGap(l, w)
	}
	if len(readings) == 0 || l.isNoise(w.cells) {
		r.skipped++
		return true
	}
	r.record(l, w, s, readings)
	return true
}

func (r *textReader) readValues(l *layout, cells []string) (readings []reading, unreadable error) {
	readings = r.readings[:0]
	for _, i := range l.values {
		col, cell := &l.columns[i], cells[i]
		if l.metric >= 0 {
			if col = l.describedBy(cells[l.metric], col); col.role != roleValue {
				continue
			}
		}
		used, limit, ok := parseUsage(cell)
		if l.unit >= 0 && !used.unit.known() && inBytes(col.metric) && !isMissing(cells[l.unit]) {
			var isUnit bool
			if used.unit, isUnit = parseUnit(cells[l.unit]); !isUnit {
				continue
			}
		}
		switch {
		case ok && (inBytes(col.metric) || !used.unit.known()):
			readings = append(readings, reading{col, cell, used, limit})
		case !isMissing(cell) && unreadable == nil && (col.rank != rankUnnamed || len(l.values) == 1 || isDigit(cell[0])):
			unreadable = lineError(r.line, "%s in column %s is not a size or a count: correct it, or pass --column", excerpt(cell), excerpt(col.header))
		}
	}
	r.readings = readings
	return readings, unreadable
}

// describedBy is the value column of a long table, as a row's metric cell
// describes it.
func (l *layout) describedBy(cell string, value *column) *column {
	col := l.described[cell]
	if col != nil {
		return col
	}
	described := describe(strings.Clone(cell))
	if col = &described; col.role != roleValue && col.role != roleNone && col.role != roleLimit {
		*col = column{header: col.header, key: col.key, role: roleValue, metric: metricMemory, rank: rankUnnamed, subject: col.header}
	}
	if !col.unit.known() {
		col.unit = value.unit
	}
	if len(l.described) < maxSeries {
		l.described[col.header] = col
	}
	return col
}

// rowStamp returns the row's own time, or the column that should have held it.
func (r *textReader) rowStamp(l *layout, w row) (s stamp, bad int) {
	// The age of a process is a time of last resort.
	if w.lead.kind != untimed || len(l.times) == 0 || l.format == formatPS && r.dateLines && r.opts.TimeColumn == "" {
		return w.lead, -1
	}
	var date stamp
	for _, i := range l.times {
		col := &l.columns[i]
		if r.timeUnit != 0 && !l.format.listsProcesses() {
			override := *col
			override.timeUnit = r.timeUnit
			override.elapsed = col.elapsed || r.timeUnit == timeUnits["s"] && strings.Count(w.cells[i], ":") == 1 && len(w.cells[i]) <= len("000:00.000")
			col = &override
		}
		next, n, ok := parseTimeCell(w.cells[i], col)
		switch {
		case !ok && s.kind == untimed && i == l.times[0]:
			return stamp{}, i
		case !ok:
		case next.kind == dayOnly:
			date = next
		case s.kind == untimed || next.precedence() < s.precedence():
			s, r.timeNumber, r.timeText = next, n, w.cells[i]
		}
	}
	if s.kind == clockOnly && date.kind == dayOnly {
		return stamp{nanos: date.nanos + s.nanos, offset: s.offset, kind: dated, traits: date.traits | s.traits}, -1
	}
	if s.kind == untimed || s.kind == counted && date.kind == dayOnly {
		if len(l.times) > 1 && s.kind == untimed {
			return stamp{}, l.times[1]
		}
		return date, -1
	}
	return s, -1
}

// precedence orders the times of a row that has several: the lower says more.
func (s stamp) precedence() int {
	switch s.kind {
	case dated:
		return 0
	case elapsed:
		return 1
	case clockOnly:
		return 2
	default:
		return 3
	}
}

// isNoise is true of a thread's row, which repeats its process's memory, and
// of the grep that picked the rows.
func (l *layout) isNoise(cells []string) bool {
	if l.thread >= 0 && l.id >= 0 && isInteger(cells[l.thread]) && cells[l.thread] != cells[l.id] {
		return true
	}
	return l.format == formatPS && l.name >= 0 && programName(cells[l.name]) == "grep"
}
