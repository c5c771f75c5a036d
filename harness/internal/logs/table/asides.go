package table

import (
	"maps"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/logs/column"
	"github.com/gpusoak/gpusoak/harness/internal/logs/samples"
	"github.com/gpusoak/gpusoak/harness/internal/logs/text"
)

// dropAsides leaves out what only stands beside the log proper: a figure in its prose, a
// tool's output that was printed once or twice, and numbers that nothing calls memory.
func (r *reader) dropAsides() error {
	const mostByChance, mostInPassing = 5, 2
	var longest, longestTable int
	longestOf := map[*Dialect]int{}
	for t, l := range r.trackLayouts {
		l.longest = max(l.longest, t.Len())
		longest = max(longest, t.Len())
		longestOf[l.dialect] = max(longestOf[l.dialect], t.Len())
		if l.origin < fromLabels {
			longestTable = max(longestTable, t.Len())
		}
	}
	if longest <= mostInPassing {
		longest = max(longest, r.Advice.Candidates()) // the log proper may be lines that nothing read
	}
	fullest := slices.MaxFunc(r.layouts, func(a, b *layout) int { return a.rows - b.rows })
	isAside := func(l *layout) bool {
		switch l.origin {
		case fromDialect:
			return longestOf[l.dialect] <= mostInPassing && longest > mostByChance
		case fromLabels:
			isSummary := l.longest < longest && summaryLabel().MatchString(l.columns[l.values[0]].Header)
			inPassing := l.longest <= mostInPassing && (longest > mostByChance || isSummary)
			return l.longest > 0 && (inPassing || l.longest <= min(mostByChance, longestTable))
		case fromPosition:
			isDrowned := len(r.choices) == 0 && l.rows <= r.Skipped-r.LeftOut && r.Advice.Candidates() > 0
			return l != fullest || r.hasHeadedRows || isDrowned
		}
		return false
	}
	if fullest.origin == fromPosition && fullest.rows > mostByChance && r.hasHeadedRows {
		return text.LineError(fullest.line, "the rows here have no header and are unlike the later ones: "+
			"put a header above them, or split the log")
	}

	dropped := map[*layout]bool{}
	droppedTotals := map[*column.Column]bool{}
	for _, l := range r.layouts {
		if !isAside(l) {
			continue
		}
		dropped[l] = true
		r.LeaveOut(l.rows)
		r.Notes.Add("left out as no part of a series: line %d, and any like it", l.line)
		for _, i := range l.totals {
			droppedTotals[&l.columns[i]] = true
		}
	}
	r.DropCounters(func(col *column.Column) bool { return droppedTotals[col] })
	r.DropTracks(func(t *samples.Track) bool { return dropped[r.trackLayouts[t]] })
	r.layouts = slices.DeleteFunc(r.layouts, func(l *layout) bool { return dropped[l] })
	if len(r.layouts) == 0 {
		return r.whyNoSamples()
	}
	if l := r.layouts[0]; l.origin == fromPosition {
		r.Notes.Add("the table has no header: %s was taken for memory", l.columns[l.values[0]].Header)
	}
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
