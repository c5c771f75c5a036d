package document

import (
	"slices"

	"github.com/gpusoak/gpusoak/harness/result"
)

// comparisonCharts sets each old series beside its new one.
func comparisonCharts(pairs []result.Pair, before, after *result.Result) Panels {
	oldCharts := newCharter(before, false)
	newCharts := newCharter(after, false)
	var panels Panels
	for _, p := range mainLeakPairs(pairs) {
		oldChart, hasOld := oldCharts.side("Old", *p.Old)
		newChart, hasNew := newCharts.side("New", *p.New)
		if !hasOld || !hasNew {
			continue
		}
		shareScales(&oldChart, &newChart)
		panels = append(panels, Panel{
			Title: subjectMetric(p.New.Subject, p.New.Metric),
			Note:  "on the same scale",
			Rows:  [][]Chart{{oldChart, newChart}},
		})
	}
	return panels
}

// side is the chart of a finding on one side of a comparison, if it has a series.
func (c *charter) side(name string, f result.Finding) (chart Chart, found bool) {
	s, found := c.seriesOf(f)
	if !found {
		return Chart{}, false
	}
	chart = c.overTime(s)
	chart.ID = ""
	chart.Caption = ""
	chart.Group = name + chart.Group
	chart.Title = name + ": " + f.Subject
	return chart, true
}

// shareScales gives two charts the same axes, without which any two lines look alike.
// Dates are left apart, since the two logs may be months from each other.
func shareScales(a, b *Chart) {
	values := slices.Concat(a.Y.Include, b.Y.Include)
	for _, trace := range slices.Concat(a.Traces, b.Traces) {
		values = append(values, trace.Values...)
	}
	a.Y.Include = extent(values)
	b.Y.Include = a.Y.Include
	if a.X.Unit == elapsedAxis && b.X.Unit == elapsedAxis {
		a.X.Include = slices.Concat(a.X.Include, b.X.Include)
		b.X.Include = a.X.Include
		b.Group = a.Group
	}
}
