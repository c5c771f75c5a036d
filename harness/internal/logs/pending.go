package logs

import (
	"slices"
	"strings"
)

// This file keeps a header pending until a row proves it.

func (r *textReader) readUnderHeader(text string, firm bool) bool {
	for _, h := range r.pending {
		if h.firm != firm {
			continue
		}
		w, ok := r.split(h, text)
		if !ok {
			continue
		}
		l := h.bind(w.cells, r.choices)
		if !firm && len(l.times) == 0 && l.find(func(c column) bool { return c.role == roleValue && (c.rank != rankUnnamed || c.unit.known()) }) < 0 {
			continue
		}
		if l.problem != nil && (firm || len(l.times) > 0 && h.separator != aligned) {
			r.problem, r.sawHeader = l.problem, true
		}
		if r.readRow(l, w) {
			if r.pending = nil; !firm {
				r.skipped-- // the header had passed for prose
			}
			return true
		}
	}
	return false
}

func (r *textReader) readHeader(text string) bool {
	_, afterStamp, stamped := cutLeadingStamp(text)
	if r.lastRead == nil || afterStamp != r.lastHeader || stamped && r.lastRead[0].separator != aligned {
		found := r.readHeadings(text)
		if len(found) == 0 {
			return r.readHeaderWithRow(text)
		}
		if !found[0].firm {
			if len(r.pending) == 0 || !r.pending[0].firm {
				r.pending = found
			}
			// A header of unknown words is known by its return.
			if r.current != nil && slices.Equal(found[0].headers(), r.current.headers()) {
				r.pending = nil
				return true
			}
			return false
		}
		r.lastHeader, r.lastRead = afterStamp, found
	}
	r.startTable(r.lastRead, text)
	return true
}

func (r *textReader) startTable(found []*heading, text string) {
	h := found[0]
	if r.pending = found; r.current != nil && slices.Contains(found, r.current.heading) {
		r.pending = nil
	} else if !h.format.freeForm() || h.separator != aligned {
		r.current, r.sawHeader = nil, true
	}
	// pidstat's header has the time of the sample before.
	if s, _, stamped := cutLeadingStamp(text); stamped && h.format != formatPidstat {
		r.setNow(s, fromDateLine)
	} else if r.now >= 0 && r.timeline.ticks.at(r.now).kind == untimed {
		r.now = -1
	}
}

// readHeaderWithRow serves echo $(date) $(ps -o pid,rss -p 1), which puts the
// header and the row on one line.
func (r *textReader) readHeaderWithRow(text string) bool {
	_, rest, stamped := cutLeadingStamp(text)
	fields := strings.Fields(rest)
	end := slices.IndexFunc(fields, func(s string) bool { return s != strings.ToUpper(s) || psHeaders[strings.ToLower(s)] == 0 })
	if end < 1 {
		return false
	}
	h := r.processHeading(fields[:end], stamped)
	return h != nil && r.readAs(strings.Join(fields[:end], " "), text[:len(text)-len(rest)]+strings.Join(fields[end:], " "), func() *heading { return h })
}

// readUnitsRow reads a second header line that gives each column's unit.
func (r *textReader) readUnitsRow(text string) bool {
	if len(r.pending) == 0 || r.pending[0].separator == aligned {
		return false
	}
	h := r.pending[0]
	cells := splitCells(nil, text, h.separator)
	columns, found := slices.Clone(h.columns), false
	for i, cell := range cells[:min(len(cells), len(columns))] {
		name := strings.ToLower(strings.Trim(cell, "()[]"))
		if of, ok := timeUnits[name]; ok && columns[i].role == roleTime {
			columns[i].timeUnit, found = of, true
		} else if u, ok := unitsByName[name]; ok {
			columns[i].unit, found = u, true
		} else if strings.ContainsAny(cell, digits) {
			return false
		}
	}
	if found {
		h.columns = columns
	}
	return found
}
