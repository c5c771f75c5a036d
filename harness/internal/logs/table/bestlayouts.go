package table

import (
	"maps"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/logs/column"
	"github.com/gpusoak/gpusoak/harness/internal/logs/samples"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
)

// reliability is higher for a layout that prose is less likely to give by chance.
func (l *layout) reliability() int {
	switch {
	case l.guessed:
		return 0
	case l.labelled:
		return 1
	}
	return 2
}

func (l *layout) betterThan(other *layout) bool {
	if l.reliability() != other.reliability() {
		return l.reliability() > other.reliability()
	}
	return l.rows > other.rows
}

// keepBestLayouts drops the samples that came from prose: those of every guess but the
// best, and labelled values beside a table. There must be at least one layout.
func (r *reader) keepBestLayouts() error {
	best := r.layouts[0]
	for _, l := range r.layouts {
		if l.betterThan(best) {
			best = l
		}
	}
	isDropped := func(l *layout) bool { return l.reliability() < best.reliability() || l.guessed && l != best }
	var droppedRows, keptRows int
	for _, l := range r.layouts {
		if isDropped(l) {
			droppedRows += l.rows
		} else {
			keptRows += l.rows
		}
	}
	const mostByChance = 5
	if droppedRows > mostByChance && droppedRows > keptRows {
		first := r.layouts[slices.IndexFunc(r.layouts, isDropped)]
		return text.LineError(first.line, "the rows here have no header and are unlike those from line %d: "+
			"put a header above them, or split the log", best.line)
	}
	r.Skipped += droppedRows
	droppedTotals := map[*column.Column]bool{}
	for _, l := range r.layouts {
		for _, i := range l.totals {
			droppedTotals[&l.columns[i]] = isDropped(l)
		}
	}
	r.DropCounters(func(col *column.Column) bool { return droppedTotals[col] })
	r.layouts = slices.DeleteFunc(r.layouts, isDropped)
	r.DropTracks(func(t *samples.Track) bool { return isDropped(r.trackLayouts[t]) })

	if !best.guessed {
		return nil
	}
	if len(best.values) > 1 && len(r.Options.ValueColumns) == 0 {
		return text.LineError(best.line, "the table has no header, and %d of its columns could be memory: "+
			"pick one by number with --column, and its times with --time-column", len(best.values))
	}
	r.Notes.Add("the table has no header: %s was taken for memory", best.columns[best.values[0]].Header)
	return nil
}

// reportHeaders tells the collector about the columns that have no track.
func (r *reader) reportHeaders() {
	headers := &r.Headers
	for _, l := range r.layouts {
		headers.Outranked = append(headers.Outranked, l.outranked...)
		headers.Unrelated = append(headers.Unrelated, l.unrelated...)
		headers.All = append(headers.All, l.names()...)
		headers.All = append(headers.All, slices.Sorted(maps.Keys(l.metricColumns))...)
		for _, col := range l.columns {
			switch col.Role {
			case column.Ignored, column.Value, column.Tag, column.StartTime:
			case column.Total:
				// Any other is listed once it has proved to be a running total.
				if col.Events.Certainty >= column.BuiltIn {
					headers.Supporting = append(headers.Supporting, col.TotalName())
				}
			default:
				if col.Header != "" {
					headers.Supporting = append(headers.Supporting, col.Header)
				}
			}
		}
	}
}
