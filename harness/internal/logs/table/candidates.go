package table

import (
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/logs/column"
	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
	"github.com/gpusoak/gpusoak/harness/internal/logs/times"
)

func (r *reader) hasCertainCandidate() bool {
	return len(r.candidates) > 0 && r.candidates[0].certain
}

// readHeader takes a line that is surely a header. One that only may be is kept as a
// candidate, and is counted as prose until a row fits it.
func (r *reader) readHeader(line string) bool {
	_, afterTime, hasTime := times.CutLeading(line)
	last := r.lastHeader
	// A time before a delimited header is one of its cells, so that header is not the same.
	if last.candidates != nil && afterTime == last.text && (!hasTime || last.candidates[0].separator == aligned) {
		r.startTable(last.candidates, line)
		return true
	}

	found := r.parseHeader(line)
	switch {
	case len(found) == 0:
		return r.readHeaderWithRow(line)
	case found[0].certain:
		r.lastHeader.text = afterTime
		r.lastHeader.candidates = found
		r.startTable(found, line)
		return true
	case r.current != nil && slices.Equal(found[0].names(), r.current.names()):
		// The current table's header has come again.
		r.candidates = nil
		return true
	case !r.hasCertainCandidate():
		r.candidates = found
	}
	return false
}

func (r *reader) startTable(candidates []*header, line string) {
	h := candidates[0]
	r.candidates = candidates
	if r.current != nil && slices.Contains(candidates, r.current.header) {
		r.candidates = nil
	} else if !h.dialect.FreeForm || h.separator != aligned {
		r.current = nil
		r.sawHeader = true
	}

	stamp, _, hasTime := times.CutLeading(line)
	if hasTime && !h.dialect.RowsStartWithTime {
		r.setTime(stamp, times.FromDateLine)
	} else if r.moment >= 0 && !r.Timeline.At(r.moment).Known() {
		r.moment = -1 // in a log with no times, each header starts an iteration
	}
}

// readUnderCandidates reads a line as the first row under one of the candidate headers.
func (r *reader) readUnderCandidates(line string) bool {
	for _, h := range r.candidates {
		if r.readFirstRow(h, line) {
			r.candidates = nil
			if !h.certain {
				r.Skipped-- // the header was counted as prose
			}
			return true
		}
	}
	return false
}

func (r *reader) readFirstRow(h *header, line string) bool {
	w, ok := r.split(h, line)
	if !ok {
		return false
	}
	l := newLayout(h, w.cells, r.Options)
	hasMeasure := l.has(func(col column.Column) bool { return col.IsNamedValue() || col.Unit.Known() })
	if !h.certain && len(l.times) == 0 && !hasMeasure {
		return false
	}
	if l.err != nil && (h.certain || len(l.times) > 0 && h.separator != aligned) {
		r.headerErr = l.err
		r.sawHeader = true
	}
	return r.readRow(l, w)
}

// readHeaderWithRow reads the output of echo $(date) $(ps -o pid,rss -p 1), which
// puts the header and the row on one line.
func (r *reader) readHeaderWithRow(line string) bool {
	_, afterTime, hasTime := times.CutLeading(line)
	words := strings.Fields(afterTime)
	rowStart := slices.IndexFunc(words, func(word string) bool {
		return word != strings.ToUpper(word) || !column.IsProcessHeader(word)
	})
	if rowStart < 1 {
		return false
	}
	names := words[:rowStart]
	h := r.parseProcessHeader(names, hasTime)
	if h == nil {
		return false
	}
	w, ok := r.split(h, strings.TrimSuffix(line, afterTime)+strings.Join(words[rowStart:], " "))
	return ok && r.readUnderImpliedHeader(strings.Join(names, " "), w, func() *header { return h })
}

// readUnitsRow reads a second header line that gives each column's unit.
func (r *reader) readUnitsRow(line string) bool {
	if len(r.candidates) == 0 || r.candidates[0].separator == aligned {
		return false
	}
	h := r.candidates[0]
	cells := splitDelimited(nil, line, h.separator)
	columns := slices.Clone(h.columns)
	found := false
	for i, cell := range cells[:min(len(cells), len(columns))] {
		name := strings.ToLower(strings.Trim(cell, "()[]"))
		timeUnit := times.Unit(name)
		unit, isUnit := numbers.ParseUnit(name)
		switch {
		case timeUnit != 0 && columns[i].Role == column.Time:
			columns[i].Times.Unit = timeUnit
			found = true
		case name == "%":
			columns[i].Role = column.Ignored
		case isUnit:
			columns[i].Unit = unit
			found = true
		case strings.ContainsAny(cell, numbers.Digits):
			return false
		}
	}
	if found {
		h.columns = columns
	}
	return found
}
