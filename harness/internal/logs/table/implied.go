package table

import (
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/logs/samples"
	"github.com/gpusoak/gpusoak/harness/internal/logs/times"
)

// readByPattern takes a tool's row that has no header line, by one of the dialects' patterns.
func (r *reader) readByPattern(line string) bool {
	_, afterTime, _ := times.CutLeading(line)
	// Every pattern has at least two numbers, so most prose need not be matched against them.
	if len(strings.FieldsFunc(afterTime, func(r rune) bool { return r < '0' || r > '9' })) < 2 {
		return false
	}
	for _, d := range r.Dialects {
		for _, p := range d.RowPatterns {
			if !r.allows(d) || p.onlyWithoutHeader && r.sawHeader || !p.pattern().MatchString(afterTime) {
				continue
			}
			h := r.newHeader(d, strings.Split(p.header, ","))
			w, ok := r.split(h, line)
			return ok && r.readUnderImpliedHeader(p.header, w, func() *header { return h })
		}
	}
	return false
}

// readUnderImpliedHeader reads a row that has no header line. Rows with the same key
// share a layout, so newHeader is called only for the first of them.
func (r *reader) readUnderImpliedHeader(key string, w row, newHeader func() *header) bool {
	l := r.impliedLayouts[key]
	if l == nil {
		if len(r.impliedLayouts) == samples.MaxSeries {
			return false
		}
		l = newLayout(newHeader(), w.cells, r.Options)
		r.impliedLayouts[key] = l
	}
	if r.headerErr == nil && (len(r.choices) > 0 || l.origin == fromPosition && !l.dialect.FreeForm) {
		r.headerErr = l.err
	}
	if l.err != nil && l.origin == fromDialect {
		r.Skipped++ // the flags name the columns of other rows
		return true
	}
	return r.readRow(l, w)
}
