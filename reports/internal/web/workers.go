package web

import (
	"cmp"
	"math"
	"slices"

	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports/internal/digest"
	"github.com/gpusoak/gpusoak/reports/internal/page"
)

// report is one reporter's figure for a worker, beside the true one.
type report struct {
	reporter        string
	truth, reported float64
}

// workerPanels plots what was reported against what is true, so that a correct
// report lies on the diagonal.
func workerPanels(r *result.Result) []panel {
	if r.Driver == nil {
		return nil
	}
	var reporters []string
	var memory, utilization []report
	for _, w := range r.Driver.Workers {
		if !slices.Contains(reporters, w.Reporter) {
			reporters = append(reporters, w.Reporter)
		}
		if w.ReportedBytes != nil {
			memory = append(memory, report{w.Reporter, w.AllocatedBytes, *w.ReportedBytes})
		}
		if w.Utilization != nil && !w.Shared {
			utilization = append(utilization, report{w.Reporter, math.Round(w.Duty*10) / 10, *w.Utilization})
		}
	}
	var row []page.Chart
	if len(memory) > 0 {
		chart, context := scatter(reporters, memory), r.Driver.ContextBytes
		chart.Title, chart.Caption = "Worker memory, reported against true", "A correct report lies on the dashed line."
		label := "allocation + " + digest.Bytes(context) + " of context"
		if context == 0 {
			label, chart.Caption = "allocation", "Correct reports lie above the dashed line, all by the size of a CUDA context."
		}
		chart.X, chart.Y = page.Axis{Unit: page.Bytes, Label: "allocated"}, page.Axis{Unit: page.Bytes, Label: "reported"}
		row = append(row, withDiagonal(chart, label, slices.Max(chart.At), context))
	}
	if len(utilization) > 0 {
		chart := scatter(reporters, utilization)
		chart.Title, chart.Caption = "Worker utilization, reported against true", "Workers that shared a GPU with other busy ones are only in the table."
		chart.X, chart.Y = page.Axis{Unit: page.Percent, Label: "measured duty"}, page.Axis{Unit: page.Percent, Label: "reported"}
		row = append(row, withDiagonal(chart, "duty", 100, 0))
	}
	if len(row) == 0 {
		return nil
	}
	return []panel{{Rows: [][]page.Chart{row}}}
}

func withDiagonal(chart page.Chart, label string, end, offset float64) page.Chart {
	diagonal := page.Guide{Kind: page.Reference, Label: label, X: page.Numbers{0, end}, Y: page.Numbers{offset, end + offset}}
	chart.Guides, chart.X.Include, chart.Y.Include = []page.Guide{diagonal}, diagonal.X, page.Numbers{0, end + offset}
	return chart
}

// scatter has a trace for each reporter. Repeats of a phase give the same
// points over and over, and each is kept once.
func scatter(reporters []string, reports []report) page.Chart {
	slices.SortFunc(reports, func(a, b report) int {
		return cmp.Or(cmp.Compare(a.truth, b.truth), cmp.Compare(a.reported, b.reported), cmp.Compare(a.reporter, b.reporter))
	})
	var chart page.Chart
	for _, reporter := range reporters {
		chart.Traces = append(chart.Traces, page.Trace{Label: reporter, Points: true})
	}
	for _, point := range slices.Compact(reports) {
		trace, last := &chart.Traces[slices.Index(reporters, point.reporter)], len(chart.At)-1
		if last < 0 || chart.At[last] != point.truth || !math.IsNaN(trace.Values[last]) {
			chart.At = append(chart.At, point.truth)
			for t := range chart.Traces {
				chart.Traces[t].Values = append(chart.Traces[t].Values, math.NaN())
			}
		}
		trace.Values[len(chart.At)-1] = point.reported
	}
	return chart
}
