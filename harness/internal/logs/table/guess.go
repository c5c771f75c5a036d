package table

import (
	"cmp"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/logs/column"
	"github.com/gpusoak/gpusoak/harness/internal/logs/numbers"
	"github.com/gpusoak/gpusoak/harness/internal/logs/times"
)

// The kinds of cell. A string with a letter for each cell describes a row.
const (
	timeCell   = "t"
	sizeCell   = "s" // a number with a unit of memory
	numberCell = "n"
	wordCell   = "w"
	otherCell  = "-"
)

// readByGuess takes a row of a table that has no header, going by the look of its cells.
func (r *reader) readByGuess(line string) bool {
	knowsBetter := r.sawHeader || r.rows > r.guessedRows || r.forced != nil && r.forced.ReadLine != nil
	if knowsBetter || !strings.ContainsAny(line, numbers.Digits) {
		return false
	}
	for _, separator := range []byte(separators) {
		cells := splitDelimited(nil, line, separator)
		if len(cells) < 2 {
			continue
		}
		if kinds := cellKinds(cells); r.mayBeSample(kinds) {
			return r.readGuessedRow(line, cells, kinds, separator)
		}
	}
	cells := splitAligned(nil, line)
	kinds := cellKinds(cells)
	return r.mayBeSample(kinds) && r.readGuessedRow(line, cells, kinds, aligned)
}

func (r *reader) mayBeSample(kinds string) bool {
	// Few words may stand beside the numbers, or any sentence would do.
	const mostWords = 3
	fewWords := strings.Count(kinds, wordCell) <= mostWords
	return strings.ContainsAny(kinds, sizeCell+numberCell) && (fewWords || len(r.choices) > 0)
}

func (r *reader) readGuessedRow(line string, cells []string, kinds string, separator byte) bool {
	key := string(separator) + kinds
	return r.readUnderImpliedHeader(key, row{cells: cells}, func() *header {
		h := r.guessHeader(line, kinds)
		h.separator = separator
		h.guessKey = key
		return h
	})
}

func cellKinds(cells []string) string {
	var kinds strings.Builder
	for i, cell := range cells {
		used, _, isNumber := numbers.ParseUsage(cell)
		switch {
		case len(cells) > 1 && times.LooksLikeTime(cell, i == 0):
			kinds.WriteString(timeCell)
		case isNumber && used.Unit.Known() && !strings.HasSuffix(cell, "m"): // 8m may be minutes or millicores
			kinds.WriteString(sizeCell)
		case isNumber:
			kinds.WriteString(numberCell)
		case numbers.IsMissing(cell) || numbers.IsDigit(cell[0]):
			kinds.WriteString(otherCell)
		default:
			kinds.WriteString(wordCell)
		}
	}
	return kinds.String()
}

// guessHeader takes the sizes of a row for memory, or its numbers if it has no sizes.
func (r *reader) guessHeader(line, kinds string) *header {
	claimed := r.bestDialect(func(d *Dialect) bool { return d.MatchHeaderless != nil && d.MatchHeaderless(line) })
	h := r.newHeader(cmp.Or(claimed, r.defaultDialect), nil)
	h.guessed = true
	metric := catalog.Memory
	if h.dialect.PerGPU {
		metric = catalog.GPUMemory
	}
	valueKind := numberCell
	if strings.Contains(kinds, sizeCell) {
		valueKind = sizeCell
	}
	for i, kind := range kinds {
		col := column.Column{Header: positionName(i), Key: positionName(i)}
		switch string(kind) {
		case timeCell:
			col.Role = column.Time
		case wordCell:
			col.Role = column.Tag
		case valueKind:
			col.Measure(metric, column.General)
		}
		h.columns = append(h.columns, col)
	}
	return h
}
