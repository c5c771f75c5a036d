package digest

import (
	"math"
	"slices"

	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports/internal/table"
)

// Key joins a series to its finding.
type Key struct {
	Source, Subject string
	Metric          result.Metric
}

// KeyOf is the key of a series.
func KeyOf(s result.Series) Key { return Key{s.Source, s.Subject, s.Metric} }

// Leaks indexes the leak findings by the series that they judge.
func Leaks(r *result.Result) map[Key]*result.Finding {
	leaks := map[Key]*result.Finding{}
	for i, f := range r.Findings {
		if f.Check == "leak" {
			leaks[Key{f.Source, f.Subject, f.Metric}] = &r.Findings[i]
		}
	}
	return leaks
}

// Sparklines has a row for each series, those with an open finding first.
func Sparklines(r *result.Result, cells int) table.Table {
	t := table.Table{Title: "Series", Columns: []table.Column{
		table.Words("File"), table.Words("Subject"), table.Words("Metric"),
		table.Numbers("First"), table.Words("Shape"), table.Numbers("Last"), table.Words("Leak check"),
	}}
	leaks := Leaks(r)
	rank := func(s result.Series) int {
		if f := leaks[KeyOf(s)]; f != nil && Of(*f) < Advisory {
			return int(Of(*f))
		}
		return int(Pass)
	}
	series := slices.Clone(r.Series)
	slices.SortStableFunc(series, func(a, b result.Series) int { return rank(a) - rank(b) })
	for _, s := range series {
		n := min(len(s.Seconds), len(s.Values))
		if n == 0 {
			continue
		}
		status := ""
		if f := leaks[KeyOf(s)]; f != nil {
			status = Of(*f).String()
		}
		t.Add(Origin(r, s.Source), s.Subject, MetricName(s.Metric), s.Metric.Format(s.Values[0]),
			sparkline(s.Seconds[:n], s.Values[:n], cells), s.Metric.Format(s.Values[n-1]), status)
	}
	return t
}

// leastRange is the smallest share of its level that a sparkline's height
// stands for. Without it, one page of jitter would look like a leak.
const leastRange = 0.01

// sparkline spaces the points by time. A cell shows its highest value, and one
// without a sample lies on the line between its neighbours, so that a gap in a
// steady rise does not look like a plateau.
func sparkline(seconds, values []float64, cells int) string {
	span := seconds[len(seconds)-1] - seconds[0]
	heights := make([]float64, cells)
	next, last := 0, values[0]
	for cell := range heights {
		end := seconds[0] + span*float64(cell+1)/float64(cells)
		heights[cell] = last
		if next > 0 && next < len(values) && seconds[next] > end {
			heights[cell] += (values[next] - last) * (end - seconds[next-1]) / (seconds[next] - seconds[next-1])
		}
		for first := next; next < len(values) && (seconds[next] <= end || cell == cells-1); next++ {
			last = values[next]
			if next == first || last > heights[cell] {
				heights[cell] = last
			}
		}
	}
	known := slices.DeleteFunc(slices.Clone(values), math.IsNaN)
	if len(known) == 0 {
		return ""
	}
	low, high := slices.Min(known), slices.Max(known)
	height := max(high-low, leastRange*math.Abs(high))
	blocks := []rune("▁▂▃▄▅▆▇█")
	line := make([]rune, cells)
	for cell, v := range heights {
		line[cell] = blocks[0]
		if share := (v - low) / height; share > 0 {
			line[cell] = blocks[int(math.Round(min(share, 1)*float64(len(blocks)-1)))]
		}
	}
	return string(line)
}
