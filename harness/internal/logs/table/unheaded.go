package table

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/logs/column"
	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
	"github.com/gpusoak/gpusoak/harness/internal/logs/times"
)

// readUnheaded takes a row with no header if --column says which cell to read, or if there is no choice.
func (r *reader) readUnheaded(line string) bool {
	if r.sawHeader || r.hasHeadedRows || !strings.ContainsAny(line, numbers.Digits) {
		return false
	}
	for _, separator := range []byte(separators) {
		if cells := splitDelimited(nil, line, separator); len(cells) > 1 && r.readByPosition(line, cells, separator) {
			return true
		}
	}
	return r.readByPosition(line, splitAligned(nil, line), aligned)
}

func (r *reader) readByPosition(line string, cells []string, separator byte) bool {
	claimed := r.bestDialect(func(d *Dialect) bool { return d.MatchHeaderless != nil && d.MatchHeaderless(line) })
	h := r.newHeader(cmp.Or(claimed, r.Dialects[0]), nil)
	h.origin = fromPosition
	h.separator = separator
	timeAt := slices.IndexFunc(cells, func(cell string) bool { return times.LooksLikeTime(cell, cell == cells[0]) })
	if len(cells) == 1 {
		timeAt = -1
	}
	// In a delimited row that has a time, a size stands out from the names and the other figures.
	sizeStandsOut := claimed != nil || separator != aligned && timeAt >= 0 && !slices.ContainsFunc(cells, isPhrase)
	sizeStandsOut = sizeStandsOut && slices.ContainsFunc(cells, numbers.IsSize)
	key := string(separator) + strconv.Itoa(timeAt) + " of " + strconv.Itoa(len(cells))
	for i, cell := range cells {
		col := column.Column{Header: positionName(i), Key: positionName(i) + key}
		switch {
		case i == timeAt, i > timeAt && times.LooksLikeTime(cell, false):
			col.Role = column.Time
		case !sizeStandsOut && len(r.Options.ValueColumns) == 0, numbers.IsSize(cell):
			col.Measure(catalog.Memory, column.General)
		case !numbers.IsMissing(cell):
			col.Role = roleOfText(cell)
		}
		h.columns = append(h.columns, col)
	}
	rowErr := r.rowErr
	taken := r.readUnderImpliedHeader(key, row{cells: cells}, func() *header { return h })
	r.rowErr = rowErr // nothing shows that the line was meant as a row
	return taken
}

// isPhrase reports whether a cell is several words.
func isPhrase(cell string) bool {
	return len(splitAligned(nil, cell)) > 1
}
