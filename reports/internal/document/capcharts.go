package document

import (
	"cmp"
	"strconv"

	"github.com/gpusoak/gpusoak/harness/result"
)

// addCap takes a GPU's series under a cap. Its finding leads to the first, which is that of the worst GPU.
func (c *charter) addCap(s result.Series) {
	c.caps = append(c.caps, s)
	c.ids[keyOf(s)] = "cap-" + strconv.Itoa(len(c.caps))
	finding := findingKey(result.Finding{Subject: s.Cap.Finding})
	c.ids[finding] = cmp.Or(c.ids[finding], c.ids[keyOf(s)])
}

// capCharts has a chart for each GPU under each cap.
func (r run) capCharts() Panels {
	var rows [][]Chart
	for _, s := range r.charts.caps {
		rows = append(rows, []Chart{r.capChart(s)})
	}
	if len(rows) == 0 {
		return Panels{}
	}
	return Panels{{Rows: rows}}
}

// capChart is a GPU's utilization without the cap and then with it, against the cap and its tolerance.
func (r run) capChart(s result.Series) Chart {
	trial := *s.Cap
	end := last(s.Seconds)
	level := func(kind GuideKind, label string, from, percent float64) Guide {
		return Guide{Kind: kind, Label: label, X: Numbers{from, end}, Y: Numbers{percent, percent}}
	}
	allowed := trial.Percent + trial.Tolerance
	tolerance := Guide{
		Kind:  filledBand,
		Label: "tolerance, to " + number(allowed) + "%",
		X:     Numbers{trial.AppliedAt, end, end, trial.AppliedAt},
		Y:     Numbers{trial.Percent, trial.Percent, allowed, allowed},
	}
	x, _ := r.charts.timeAxis(s)
	return Chart{
		ID:      r.charts.ids[keyOf(s)],
		Title:   "Utilization of GPU " + r.gpuIndex(trial.GPU) + ", " + trial.Finding,
		Caption: "A worker runs flat out, first without the limiter. The mean of the later half under it is judged.",
		X:       x,
		Y:       Axis{Unit: percentAxis, Label: "utilization", Include: Numbers{0, 100}},
		Group:   trial.Finding,
		Shaded:  r.charts.shaded,
		At:      s.Seconds,
		Traces:  []Trace{{Label: "read on the host", Values: s.Values}},
		Guides: []Guide{
			level(limitLine, "cap, "+number(trial.Percent)+"%", trial.AppliedAt, trial.Percent),
			tolerance,
			level(trendLine, "mean, "+number(trial.Mean)+"%", trial.JudgedFrom, trial.Mean),
		},
	}
}
