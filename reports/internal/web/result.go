// Package web lays out HTML reports in the frame of package page. It expects
// strings that package plain has already made harmless.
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

//go:embed result.html
var resultBody string

// These keep the page of a month's run under 3 MB.
const (
	mostRows   = 500
	mostPhases = 120_000 // about ten bytes each
)

type resultPage struct {
	Open         []finding // those that ask something of the reader
	Unreadable   []result.Source
	Settled      []finding
	SettledTally string
	Sections     []section
}

type finding struct {
	result.Finding
	Status  digest.Status
	Title   string
	Figures []table.Fact
	Chart   string // the ID of its chart, if it has one
	Repeats bool   // the card above asks the same questions
}

// section is a part of the page below the findings.
type section struct {
	page.Link
	Note    string
	Facts   []table.Fact
	Command string
	Lead    []table.Table // above the panels
	Panels  []panel
	Tables  []table.Table
}

// panel is a card of charts.
type panel struct {
	Title, Note string
	Rows        [][]page.Chart
}

// Result writes the page of a run or an analysis.
func Result(w io.Writer, r *result.Result) error {
	frame := page.Frame{
		Name: digest.Name(r), Context: place(r), Status: digest.OfVerdict(r.Verdict),
		Headline: digest.Tally(r), Caveats: digest.Caveats(r), Spans: spans(r.Phases),
	}
	charts := newCharter(r, frame.Spans != nil)
	settled := digest.With(r.Findings, digest.Advisory, digest.Pass)
	content := resultPage{
		Open:         findings(r, digest.With(r.Findings, digest.Fail, digest.Inconclusive, digest.Accepted), charts.ids),
		Unreadable:   digest.Unreadable(r),
		Settled:      findings(r, settled, charts.ids),
		SettledTally: digest.Tally(&result.Result{Findings: settled}),
		Sections:     sections(r, charts),
	}
	for _, s := range content.Sections {
		frame.Links = append(frame.Links, s.Link)
	}
	return page.Write(w, frame, resultBody, content)
}

func place(r *result.Result) string {
	var parts []string
	if r.Node != nil {
		parts = append(parts, r.Node.Host)
	}
	if r.Run != nil {
		parts = append(parts, digest.Moment(r.Run.Started), digest.Duration(r.Run.Seconds))
	}
	return digest.Join(" · ", parts...)
}

func spans(phases []result.Phase) *page.Spans {
	if len(phases) == 0 || len(phases) > mostPhases {
		return nil
	}
	var all page.Spans
	for _, p := range phases {
		all.Add(p.Name, p.From, p.To)
	}
	return &all
}

func findings(r *result.Result, chosen []result.Finding, charts map[digest.Key]string) []finding {
	views := make([]finding, len(chosen))
	for i, f := range chosen {
		views[i] = finding{
			Finding: f, Status: digest.Of(f), Figures: digest.Figures(f),
			Title:   digest.Join(" in ", digest.Title(f), digest.Origin(r, f.Source)),
			Chart:   charts[digest.Key{Source: f.Source, Subject: f.Subject, Metric: f.Metric}],
			Repeats: i > 0 && digest.Of(chosen[i-1]) == digest.Of(f) && chosen[i-1].Check == f.Check,
		}
	}
	return views
}

func sections(r *result.Result, charts *charter) []section {
	input := section{Link: page.Link{ID: "input", Label: "Input"}, Tables: tables(digest.Sources(r))}
	series := section{
		Link: page.Link{ID: "series", Label: "Series"}, Panels: charts.panels(), Tables: tables(digest.Costs(r)),
		Note: "Drag across a chart to zoom, and double-click to zoom out. Vertical axes need not start at zero.",
	}
	if len(r.Phases) > mostPhases {
		series.Note += " There are too many phases to shade."
	}
	driver := section{
		Link: page.Link{ID: "driver", Label: "Driver"}, Lead: tables(digest.Namespaces(r), digest.Holders(r)),
		Panels: workerPanels(r), Tables: tables(digest.Workers(r), digest.Latency(r)),
	}
	run := section{
		Link: page.Link{ID: "run", Label: "Run and node"}, Facts: digest.Facts(r),
		Tables: tables(digest.Events(r, mostRows), digest.Agents(r), digest.Phases(r), digest.GPUs(r)),
	}
	if r.Run != nil {
		run.Command = r.Run.Rerun
	}
	all := []section{input, series, driver, run}
	// The evidence for the most urgent finding comes first.
	if open := digest.With(r.Findings, digest.Fail, digest.Inconclusive); len(open) > 0 && aboutDriver(open[0]) {
		all = []section{input, driver, series, run}
	}
	return slices.DeleteFunc(all, func(s section) bool {
		return len(s.Facts)+len(s.Lead)+len(s.Panels)+len(s.Tables) == 0
	})
}

func aboutDriver(f result.Finding) bool {
	return !slices.Contains([]string{"leak", "agent-alive", "run-valid"}, f.Check)
}

// tables bounds each table and leaves out the empty ones.
func tables(all ...table.Table) []table.Table { return heads(mostRows, all) }

func heads(rows int, all []table.Table) []table.Table {
	var kept []table.Table
	for _, t := range all {
		if len(t.Rows) > 0 {
			kept = append(kept, t.Head(rows))
		}
	}
	return kept
}
