package digest

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports/internal/plain"
	"github.com/gpusoak/gpusoak/reports/internal/table"
)

const (
	historyCells = 20 // of a sparkline
	// longestRelease keeps a changed command from filling its row.
	longestRelease = 80
)

// History words a history. Its tables of runs begin with the newest, and keep at most rows.
func History(h *result.History, rows int) Overview {
	o := ofChanges("history", h.Verdict, h.Findings)
	which := "Every run"
	if slices.ContainsFunc(h.Runs, func(r result.HistoryRun) bool { return !r.Simulated }) {
		which = "Some runs"
	}
	o.simulate(h.Simulated, which)
	if len(h.Runs) == 0 {
		return o
	}
	newest := h.Runs[len(h.Runs)-1]
	o.Name += around(" of ", newest.Scenario, "")
	out := len(slices.DeleteFunc(slices.Clone(h.Runs), func(r result.HistoryRun) bool { return r.LeftOut == "" }))
	o.Facts = []table.Fact{
		{Label: "Runs", Value: Whole(len(h.Runs)) + " since " + Moment(h.Runs[0].Started) + when(out > 0, ", of which "+Whole(out)+" left out")},
		{Label: "Newest", Value: Join(", ", newest.Path, Moment(newest.Started), "its own verdict "+OfVerdict(newest.Verdict).String()) + around("; ", releases(newest), "")},
	}
	o.Tables = []table.Table{trends(h)}
	for _, track := range h.Tracks {
		o.Tables = append(o.Tables, trackTable(h, track).Head(rows))
	}
	o.Tables = append(o.Tables, runTable(h).Head(rows))
	return o
}

func releases(r result.HistoryRun) string {
	var parts []string
	for _, d := range r.Differences {
		parts = append(parts, d.Fact+" "+plain.Clip(cmp.Or(d.Old, "none"), longestRelease)+" → "+plain.Clip(cmp.Or(d.New, "none"), longestRelease))
	}
	return Join(", ", parts...)
}

// TrackName is what a track follows, as in "exporter memory".
func TrackName(t result.Track) string { return Join(" ", t.Subject, MetricName(t.Metric)) }

// Calls lists the NVML calls that any run timed.
func Calls(h *result.History) []string {
	var calls []string
	for _, r := range h.Runs {
		for _, l := range r.Latency {
			calls = append(calls, l.Call)
		}
	}
	slices.Sort(calls)
	return slices.Compact(calls)
}

// Medians is a call's latency in the runs that timed it, and their indexes.
func Medians(h *result.History, call string) (runs []int, seconds []float64) {
	for i, r := range h.Runs {
		if at := slices.IndexFunc(r.Latency, func(l result.Latency) bool { return l.Call == call }); at >= 0 {
			runs, seconds = append(runs, i), append(seconds, r.Latency[at].MedianSeconds)
		}
	}
	return runs, seconds
}

func trends(h *result.History) table.Table {
	t := table.Table{Title: "From run to run", Columns: []table.Column{
		table.Words("Subject"), table.Words("Figure"), table.Numbers("First"), table.Words("Shape"), table.Numbers("Last"),
	}}
	add := func(subject, figure string, values []float64, format func(float64) string) {
		if len(values) == 0 {
			return
		}
		// Each run has a cell of its own, while there are cells enough.
		places := make([]float64, len(values))
		for i := range places {
			places[i] = float64(i)
		}
		t.Add(subject, figure, format(values[0]), sparkline(places, values, min(len(values), historyCells)), format(values[len(values)-1]))
	}
	for _, track := range h.Tracks {
		var levels, rates []float64
		for _, p := range track.Points {
			if levels = append(levels, p.Level); p.PerHour != nil {
				rates = append(rates, p.PerHour.Value)
			}
		}
		add(TrackName(track), "level", levels, track.Metric.Format)
		add(TrackName(track), "growth", rates, func(v float64) string { return Rate(track.Metric, v) })
	}
	for _, call := range Calls(h) {
		_, seconds := Medians(h, call)
		add(call, "median", seconds, Duration)
	}
	return t
}

func day(r result.HistoryRun) string { return r.Started.UTC().Format("2006-01-02 15:04") }

func trackTable(h *result.History, track result.Track) table.Table {
	t := table.Table{Title: TrackName(track), Columns: []table.Column{
		table.Numbers("Run"), table.Numbers("Level"), table.Words("Growth (95% interval)"), table.Verdicts("Leak check"), table.Words("Changed"),
	}}
	for _, p := range slices.Backward(track.Points) {
		t.Add(strconv.Itoa(p.Run+1), track.Metric.Format(p.Level), growth(track.Metric, p.PerHour), OfVerdict(p.Verdict).String(), releases(h.Runs[p.Run]))
	}
	return t
}

func runTable(h *result.History) table.Table {
	t := table.Table{Title: "Runs", Columns: []table.Column{
		table.Numbers("Run"), table.Words("Started (UTC)"), table.Words("Path"), table.Verdicts("Verdict"), table.Words("Changed"), table.Words("Left out"),
	}}
	for i, r := range slices.Backward(h.Runs) {
		t.Add(strconv.Itoa(i+1), day(r), r.Path, OfVerdict(r.Verdict).String(), releases(r), r.LeftOut)
	}
	return t
}
