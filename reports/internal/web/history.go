package web

import (
	"io"
	"math"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports/internal/digest"
	"github.com/gpusoak/gpusoak/reports/internal/page"
	"github.com/gpusoak/gpusoak/reports/internal/plain"
)

const (
	// mostReleases is how many marks get their version as a label. An agent that
	// is built every night would otherwise bury the chart under its key.
	mostReleases = 8
	longestLabel = 40
	// edgeShare of the time axis is left free at each end, so that the newest
	// run and its mark are not on the frame.
	edgeShare = 0.03
)

// History writes the page of a history.
func History(w io.Writer, h *result.History) error {
	var panels []panel
	for _, track := range h.Tracks {
		panels = append(panels, panel{Title: digest.TrackName(track), Rows: [][]page.Chart{slices.Concat(levelChart(h, track), rateChart(h, track))}})
	}
	var latencies []page.Chart
	for _, call := range digest.Calls(h) {
		runs, seconds := digest.Medians(h, call)
		micros := make(page.Numbers, len(seconds))
		for i, s := range seconds {
			micros[i] = s * 1e6
		}
		chart := acrossRuns(h, call, runs, page.Axis{Unit: page.Count, Label: "median, µs"}, micros)
		chart.Y.Include = page.Numbers{0}
		latencies = append(latencies, chart)
	}
	if len(latencies) > 0 {
		panels = append(panels, panel{Title: "NVML latency", Note: "from the host", Rows: slices.Collect(slices.Chunk(latencies, 2))})
	}
	o := digest.History(h, mostRows)
	if len(o.Tables) > 0 {
		o.Tables = o.Tables[1:] // the sparklines, which the charts replace
	}
	return overview(w, o, panels, mostRows)
}

func date(r result.HistoryRun) float64 { return float64(r.Started.UnixMilli()) / 1000 }

func acrossRuns(h *result.History, title string, runs []int, y page.Axis, values page.Numbers) page.Chart {
	var charted []result.HistoryRun
	for _, r := range h.Runs {
		if r.LeftOut == "" {
			charted = append(charted, r)
		}
	}
	first, last := date(charted[0]), date(charted[len(charted)-1])
	edge := edgeShare * (last - first)
	chart := page.Chart{
		Title: title, Group: "runs", Y: y, Traces: []page.Trace{{Label: y.Label, Values: values}}, Marks: releaseMarks(charted),
		X: page.Axis{Unit: page.Date, Label: "start of the run (UTC)", Include: page.Numbers{first - edge, last + edge}},
	}
	for _, i := range runs {
		chart.At = append(chart.At, date(h.Runs[i]))
	}
	return chart
}

func releaseMarks(runs []result.HistoryRun) []page.Marks {
	counts := map[string]int{}
	for _, r := range runs {
		for _, d := range r.Differences {
			counts[d.Fact]++
		}
	}
	var marks []page.Marks
	for _, r := range runs {
		for _, d := range r.Differences {
			label := plain.Clip(strings.TrimSuffix(d.Fact, " version")+" "+d.New, longestLabel)
			if counts[d.Fact] > mostReleases || d.New == "" || strings.HasSuffix(d.Fact, " command") {
				label = "new " + plain.Clip(d.Fact, longestLabel)
			}
			at := slices.IndexFunc(marks, func(m page.Marks) bool { return m.Label == label })
			if at < 0 {
				at, marks = len(marks), append(marks, page.Marks{Label: label})
			}
			marks[at].At = append(marks[at].At, date(r))
		}
	}
	return marks
}

func levelChart(h *result.History, track result.Track) []page.Chart {
	var runs []int
	var levels page.Numbers
	for _, p := range track.Points {
		runs, levels = append(runs, p.Run), append(levels, p.Level)
	}
	chart := acrossRuns(h, "Level", runs, page.Axis{Unit: page.Unit(digest.Unit(track.Metric)), Label: "level"}, levels)
	// From zero, since a level matters by the share that it rises.
	chart.Y.Include = page.Numbers{0}
	return []page.Chart{chart}
}

func rateChart(h *result.History, track result.Track) []page.Chart {
	var runs []int
	var rates, lows, highs, leaks page.Numbers
	include := page.Numbers{0}
	for _, p := range track.Points {
		if p.PerHour == nil {
			continue
		}
		runs, rates, lows, highs = append(runs, p.Run), append(rates, p.PerHour.Value), append(lows, p.PerHour.Low), append(highs, p.PerHour.High)
		if leaks = append(leaks, math.NaN()); p.Verdict == result.Fail {
			leaks[len(leaks)-1] = p.PerHour.Value
		}
		// One unsettled run's interval can be wide enough to flatten all the rest.
		if p.Verdict != result.Inconclusive {
			include = append(include, p.PerHour.Low, p.PerHour.High)
		}
	}
	if len(runs) == 0 {
		return nil
	}
	chart := acrossRuns(h, "Growth", runs, page.Axis{Unit: page.Unit(digest.Unit(track.Metric)), Label: "growth per hour"}, rates)
	chart.Y.Include = page.Numbers{slices.Min(include), slices.Max(include)}
	if slices.ContainsFunc(leaks, func(v float64) bool { return !math.IsNaN(v) }) {
		chart.Traces = append(chart.Traces, page.Trace{Label: "judged a leak", Values: leaks, Points: true})
	}
	back := slices.Clone(chart.At)
	slices.Reverse(back)
	slices.Reverse(highs)
	chart.Guides = []page.Guide{{Kind: page.Band, Label: "95% interval", X: slices.Concat(chart.At, back), Y: slices.Concat(lows, highs)}}
	return []page.Chart{chart}
}
