package document

import (
	"math"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports/internal/sanitize"
)

const (
	// mostReleases is how many marks get their version as a label. An agent that
	// is built every night would otherwise bury the chart under its key.
	mostReleases = 8
	// longestLabel is in characters.
	longestLabel = 40
	// edgeShare of the time axis is left free at each end, so that the newest
	// run and its mark are not on the frame.
	edgeShare = 0.03
)

// historyCharts has a panel for each track, and one for NVML's latency.
func historyCharts(h *result.History) Panels {
	var panels Panels
	for _, track := range h.Tracks {
		row := append([]Chart{levelChart(h, track)}, rateChart(h, track)...)
		panels = append(panels, Panel{Title: subjectMetric(track.Subject, track.Metric), Rows: [][]Chart{row}})
	}
	var latencies []Chart
	for _, call := range timedCalls(h) {
		latencies = append(latencies, latencyChart(h, call))
	}
	if len(latencies) > 0 {
		inPairs := slices.Collect(slices.Chunk(latencies, 2))
		panels = append(panels, Panel{Title: "NVML latency", Note: "from the host", Rows: inPairs})
	}
	return panels
}

// acrossRuns charts a value for each of the runs, which are indexes into the history's.
func acrossRuns(h *result.History, title string, runs []int, y Axis, values Numbers) Chart {
	charted := comparableRuns(h)
	from := unixSeconds(charted[0].Started)
	to := unixSeconds(charted[len(charted)-1].Started)
	edge := edgeShare * (to - from)
	chart := Chart{
		Title:  title,
		Group:  "runs",
		X:      Axis{Unit: dateAxis, Label: "start of the run (UTC)", Include: Numbers{from - edge, to + edge}},
		Y:      y,
		Traces: []Trace{{Label: y.Label, Values: values}},
		Marks:  releaseMarks(charted),
	}
	for _, i := range runs {
		chart.At = append(chart.At, unixSeconds(h.Runs[i].Started))
	}
	return chart
}

// releaseMarks marks the runs at which the driver or an agent changed.
func releaseMarks(runs []result.HistoryRun) []Marks {
	changes := map[string]int{}
	for _, r := range runs {
		for _, d := range r.Differences {
			changes[d.Fact]++
		}
	}
	var marks []Marks
	for _, r := range runs {
		for _, d := range r.Differences {
			label := releaseLabel(d, changes[d.Fact])
			at := slices.IndexFunc(marks, func(m Marks) bool { return m.Label == label })
			if at < 0 {
				at = len(marks)
				marks = append(marks, Marks{Label: label})
			}
			marks[at].At = append(marks[at].At, unixSeconds(r.Started))
		}
	}
	return marks
}

// releaseLabel names the new version of something that changed so many times in the history.
func releaseLabel(d result.Difference, changes int) string {
	if changes > mostReleases || d.New == "" || strings.HasSuffix(d.Fact, " command") {
		return "new " + sanitize.Clip(d.Fact, longestLabel)
	}
	return sanitize.Clip(strings.TrimSuffix(d.Fact, " version")+" "+d.New, longestLabel)
}

func latencyChart(h *result.History, call string) Chart {
	runs, seconds := medianLatency(h, call)
	microseconds := make(Numbers, len(seconds))
	for i, s := range seconds {
		microseconds[i] = s * 1e6
	}
	return acrossRuns(h, call, runs, Axis{Unit: countAxis, Label: "median, µs", Include: Numbers{0}}, microseconds)
}

func levelChart(h *result.History, track result.Track) Chart {
	var runs []int
	var levels Numbers
	for _, p := range track.Points {
		runs = append(runs, p.Run)
		levels = append(levels, p.Level)
	}
	// The axis starts at zero, since a level matters by the share that it rises.
	y := Axis{Unit: AxisUnit(trackUnit(track)), Label: "level", Include: Numbers{0}}
	return acrossRuns(h, "Level", runs, y, levels)
}

// rateChart is the growth in each run that measured it, if any did.
func rateChart(h *result.History, track result.Track) []Chart {
	var runs []int
	var rates, lows, highs, leaks Numbers
	inView := Numbers{0}
	for _, p := range track.Points {
		if p.PerHour == nil {
			continue
		}
		runs = append(runs, p.Run)
		rates = append(rates, p.PerHour.Value)
		lows = append(lows, p.PerHour.Low)
		highs = append(highs, p.PerHour.High)
		if p.Verdict == result.Fail {
			leaks = append(leaks, p.PerHour.Value)
		} else {
			leaks = append(leaks, math.NaN())
		}
		// One inconclusive run's interval can be wide enough to flatten all the rest.
		if p.Verdict != result.Inconclusive {
			inView = append(inView, p.PerHour.Low, p.PerHour.High)
		}
	}
	if len(runs) == 0 {
		return nil
	}

	y := Axis{Unit: AxisUnit(trackUnit(track)), Label: "growth per hour", Include: extent(inView)}
	chart := acrossRuns(h, "Growth"+textIf(spedUp(track), " in its own hours"), runs, y, rates)
	if slices.ContainsFunc(leaks, func(v float64) bool { return !math.IsNaN(v) }) {
		chart.Traces = append(chart.Traces, Trace{Label: "judged a leak", Values: leaks, Points: true})
	}
	// The band's outline runs forward along the low bounds, and back along the high ones.
	back := slices.Clone(chart.At)
	slices.Reverse(back)
	slices.Reverse(highs)
	chart.Guides = []Guide{intervalBand(slices.Concat(chart.At, back), slices.Concat(lows, highs))}
	return []Chart{chart}
}
