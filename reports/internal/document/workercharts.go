package document

import (
	"cmp"
	"math"
	"slices"
)

// workerPoint is one reporter's figure for a worker, beside the true one.
type workerPoint struct {
	reporter        string
	truth, reported float64
}

// workerCharts shows how busy workers were under each cap, and then what was reported of workers.
func (r run) workerCharts() Block { return append(r.capCharts(), r.reportedCharts()...) }

// reportedCharts plots what was reported against what is true, so that a correct
// report lies on the diagonal.
func (r run) reportedCharts() Panels {
	driver := driverOf(r.Result)
	var reporters []string
	var memory, utilization []workerPoint
	for _, w := range driver.Workers {
		if !slices.Contains(reporters, w.Reporter) {
			reporters = append(reporters, w.Reporter)
		}
		if w.ReportedBytes != nil {
			memory = append(memory, workerPoint{w.Reporter, w.AllocatedBytes, *w.ReportedBytes})
		}
		if w.Utilization != nil && !w.Shared {
			duty := math.Round(w.Duty*10) / 10
			utilization = append(utilization, workerPoint{w.Reporter, duty, *w.Utilization})
		}
	}
	var row []Chart
	if len(memory) > 0 {
		row = append(row, workerMemoryChart(reporters, memory, driver.ContextBytes))
	}
	if len(utilization) > 0 {
		row = append(row, workerUtilizationChart(reporters, utilization))
	}
	if len(row) == 0 {
		return Panels{}
	}
	return Panels{{Rows: [][]Chart{row}}}
}

// workerMemoryChart takes the size of a CUDA context, which is zero when it is unknown.
func workerMemoryChart(reporters []string, points []workerPoint, contextBytes float64) Chart {
	chart := pointChart(reporters, points)
	chart.Title = "Worker memory, reported against true"
	chart.Caption = "A correct report lies on the dashed line."
	chart.X = Axis{Unit: bytesAxis, Label: "allocated"}
	chart.Y = Axis{Unit: bytesAxis, Label: "reported"}
	label := "allocation + " + size(contextBytes) + " of context"
	if contextBytes == 0 {
		label = "allocation"
		chart.Caption = "Correct reports lie above the dashed line, all by the size of a CUDA context."
	}
	chart.addDiagonal(label, slices.Max(chart.At), contextBytes)
	return chart
}

func workerUtilizationChart(reporters []string, points []workerPoint) Chart {
	chart := pointChart(reporters, points)
	chart.Title = "Worker utilization, reported against true"
	chart.Caption = "Workers that shared a GPU with other busy ones are only in the table."
	chart.X = Axis{Unit: percentAxis, Label: "measured duty"}
	chart.Y = Axis{Unit: percentAxis, Label: "reported"}
	chart.addDiagonal("duty", 100, 0)
	return chart
}

// addDiagonal draws y = x + offset from zero to end.
func (c *Chart) addDiagonal(label string, end, offset float64) {
	c.Guides = []Guide{{Kind: referenceLine, Label: label, X: Numbers{0, end}, Y: Numbers{offset, end + offset}}}
	c.X.Include = Numbers{0, end}
	c.Y.Include = Numbers{0, end + offset}
}

// pointChart has a trace for each reporter. Repeats of a phase give the same
// points over and over, and each is kept once.
func pointChart(reporters []string, points []workerPoint) Chart {
	slices.SortFunc(points, func(a, b workerPoint) int {
		return cmp.Or(
			cmp.Compare(a.truth, b.truth),
			cmp.Compare(a.reported, b.reported),
			cmp.Compare(a.reporter, b.reporter))
	})
	var chart Chart
	for _, reporter := range reporters {
		chart.Traces = append(chart.Traces, Trace{Label: reporter, Points: true})
	}
	for _, point := range slices.Compact(points) {
		trace := &chart.Traces[slices.Index(reporters, point.reporter)]
		// The traces share their x values, so a point takes the last x if that is its own and is free.
		lastIsFree := len(chart.At) > 0 && last(chart.At) == point.truth && math.IsNaN(last(trace.Values))
		if !lastIsFree {
			chart.At = append(chart.At, point.truth)
			for t := range chart.Traces {
				chart.Traces[t].Values = append(chart.Traces[t].Values, math.NaN())
			}
		}
		trace.Values[len(chart.At)-1] = point.reported
	}
	return chart
}
