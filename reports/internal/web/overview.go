package web

import (
	_ "embed"
	"io"
	"slices"

	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports/internal/digest"
	"github.com/gpusoak/gpusoak/reports/internal/page"
	"github.com/gpusoak/gpusoak/reports/internal/table"
)

//go:embed overview.html
var overviewBody string

type overviewPage struct {
	Facts   []table.Fact
	Lead    []table.Table
	Items   []digest.Item
	Omitted int
	Panels  []panel
	Tables  []table.Table
}

func overview(w io.Writer, o digest.Overview, panels []panel, rows int) error {
	frame := page.Frame{Name: o.Name, Status: o.Status, Headline: o.Tally, Caveats: o.Caveats}
	items := o.Shown()
	kept := min(len(items), mostRows)
	content := overviewPage{Facts: o.Facts, Lead: heads(rows, o.Lead), Items: items[:kept], Omitted: len(items) - kept, Panels: panels, Tables: heads(rows, o.Tables)}
	if len(panels) > 0 {
		frame.Links = append(frame.Links, page.Link{ID: "charts", Label: "Charts"})
	}
	if len(content.Tables) > 0 {
		frame.Links = append(frame.Links, page.Link{ID: "details", Label: "Details"})
	}
	return page.Write(w, frame, overviewBody, content)
}

// Matrix writes the page of a matrix.
func Matrix(w io.Writer, m *result.Matrix) error { return overview(w, digest.Matrix(m), nil, mostRows) }

// Fleet writes the page of a fleet, which links to every node however many there are.
func Fleet(w io.Writer, f *result.Fleet) error {
	rows := max(mostRows, len(f.Nodes))
	return overview(w, digest.Fleet(f, rows), nil, rows)
}

// Comparison writes the page of a comparison.
func Comparison(w io.Writer, c *result.Comparison) error {
	var panels []panel
	if c.Old.Result != nil && c.New.Result != nil {
		before, after := newCharter(c.Old.Result, false), newCharter(c.New.Result, false)
		for _, p := range digest.Featured(c.Pairs) {
			if charts := slices.Concat(before.side("Old", p.Old), after.side("New", p.New)); len(charts) == 2 {
				alike(&charts[0], &charts[1])
				panels = append(panels, panel{Title: digest.Join(" ", p.New.Subject, digest.MetricName(p.New.Metric)), Note: "on the same scale", Rows: [][]page.Chart{charts}})
			}
		}
	}
	return overview(w, digest.Comparison(c), panels, mostRows)
}

// side is the chart of a finding, if it has a series.
func (c *charter) side(which string, f *result.Finding) []page.Chart {
	at := slices.IndexFunc(c.series, func(s result.Series) bool {
		return digest.KeyOf(s) == digest.Key{Source: f.Source, Subject: f.Subject, Metric: f.Metric}
	})
	if at < 0 {
		return nil
	}
	chart := c.overTime(c.series[at])
	chart.ID, chart.Group, chart.Caption = "", which+chart.Group, ""
	chart.Title = which + ": " + f.Subject
	return []page.Chart{chart}
}

// alike gives two charts one scale, without which any two lines look the same.
func alike(a, b *page.Chart) {
	values := slices.Concat(a.Traces[0].Values, b.Traces[0].Values, a.Y.Include, b.Y.Include)
	a.Y.Include = page.Numbers{slices.Min(values), slices.Max(values)}
	b.Y.Include = a.Y.Include
	if a.X.Unit == page.Elapsed && b.X.Unit == page.Elapsed {
		a.X.Include = slices.Concat(a.X.Include, b.X.Include)
		b.X.Include, b.Group = a.X.Include, a.Group
	}
}
