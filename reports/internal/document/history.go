package document

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports/internal/sanitize"
)

const (
	// historyCells is the most characters in a sparkline.
	historyCells = 20
	// longestRelease, in characters, keeps a changed command from filling its row.
	longestRelease = 80
)

// OfHistory is the report of a history. Its tables of runs begin with the newest.
func OfHistory(h *result.History, layout Layout) Document {
	most := layout.limits()
	m := ofChanges("history", h.Verdict, h.Findings)
	switch {
	case !h.Simulated:
	case slices.ContainsFunc(h.Runs, func(r result.HistoryRun) bool { return !r.Simulated }):
		m.markSimulated("Some runs")
	default:
		m.markSimulated("Every run")
	}
	if len(h.Runs) == 0 {
		return m.document(layout, most)
	}

	m.name += prefixed(" of ", h.Runs[len(h.Runs)-1].Scenario)
	m.facts = historyFacts(h)
	if layout.Format == HTML {
		m.charts = historyCharts(h)
	} else {
		m.details = append(m.details, historySparklines(h))
	}
	for _, track := range h.Tracks {
		m.details = append(m.details, trackTable(h, track).head(most.runs))
	}
	m.details = append(m.details, historyRuns(h).head(most.runs))
	return m.document(layout, most)
}

func historyFacts(h *result.History) Facts {
	runs := Whole(len(h.Runs)) + " since " + timestamp(h.Runs[0].Started)
	leftOut := len(h.Runs) - len(comparableRuns(h))
	if leftOut > 0 {
		runs += ", of which " + Whole(leftOut) + " left out"
	}
	newest := h.Runs[len(h.Runs)-1]
	verdict := "its own verdict " + verdictStatus(newest.Verdict).String()
	return Facts{
		{"Runs", runs},
		{"Newest", join(", ", newest.Path, timestamp(newest.Started), verdict) + prefixed("; ", releases(newest))},
	}
}

// comparableRuns returns the runs that were not left out.
func comparableRuns(h *result.History) []result.HistoryRun {
	return slices.DeleteFunc(slices.Clone(h.Runs), func(r result.HistoryRun) bool { return r.LeftOut != "" })
}

// releases says what changed since the run before, as in "driver 570 → 580".
func releases(r result.HistoryRun) string {
	brief := func(release string) string { return sanitize.Clip(cmp.Or(release, "none"), longestRelease) }
	var parts []string
	for _, d := range r.Differences {
		parts = append(parts, d.Fact+" "+brief(d.Old)+" → "+brief(d.New))
	}
	return join(", ", parts...)
}

// timedCalls lists the NVML calls that any run timed.
func timedCalls(h *result.History) []string {
	var calls []string
	for _, r := range h.Runs {
		for _, l := range r.Latency {
			calls = append(calls, l.Call)
		}
	}
	slices.Sort(calls)
	return slices.Compact(calls)
}

// medianLatency gives the indexes of the runs that timed a call, and its median in each.
func medianLatency(h *result.History, call string) (runs []int, seconds []float64) {
	for i, r := range h.Runs {
		at := slices.IndexFunc(r.Latency, func(l result.Latency) bool { return l.Call == call })
		if at >= 0 {
			runs = append(runs, i)
			seconds = append(seconds, r.Latency[at].MedianSeconds)
		}
	}
	return runs, seconds
}

func historySparklines(h *result.History) Table {
	t := newTable("From run to run",
		textColumn("Subject"), textColumn("Figure"), numberColumn("First"), textColumn("Shape"), numberColumn("Last"))
	add := func(subject, figure string, values []float64, format func(float64) string) {
		if len(values) == 0 {
			return
		}
		// Runs are spaced evenly, so that each has its own cell while there are enough.
		places := make([]float64, len(values))
		for i := range places {
			places[i] = float64(i)
		}
		shape := sparkline(places, values, min(len(values), historyCells))
		t.add(subject, figure, format(values[0]), shape, format(last(values)))
	}
	for _, track := range h.Tracks {
		var levels, rates []float64
		for _, p := range track.Points {
			levels = append(levels, p.Level)
			if p.PerHour != nil {
				rates = append(rates, p.PerHour.Value)
			}
		}
		name := subjectMetric(track.Subject, track.Metric)
		unit := trackUnit(track)
		add(name, "level", levels, unit.Format)
		growth := "growth" + textIf(spedUp(track), " in its own hours")
		add(name, growth, rates, func(perHour float64) string { return rate(unit, perHour) })
	}
	for _, call := range timedCalls(h) {
		_, seconds := medianLatency(h, call)
		add(call, "median", seconds, duration)
	}
	return t
}

func trackTable(h *result.History, track result.Track) Table {
	t := newTable(subjectMetric(track.Subject, track.Metric),
		numberColumn("Run"), numberColumn("Level"), textColumn("Growth (95% interval)"),
		numberColumn("Speed"), verdictColumn("Leak check"), textColumn("Changed"))
	t.Note = textIf(spedUp(track), "The growth of a run with a speed is in the agent's own hours.")
	unit := trackUnit(track)
	for _, p := range slices.Backward(track.Points) {
		growth := missing
		if p.PerHour != nil {
			growth = rate(unit, p.PerHour.Value) + inParentheses(bounds(unit, *p.PerHour))
		}
		t.add(
			strconv.Itoa(p.Run+1), unit.Format(p.Level), growth, timesAsFast(p.Speed),
			verdictStatus(p.Verdict).String(), releases(h.Runs[p.Run]))
	}
	return t
}

func historyRuns(h *result.History) Table {
	t := newTable("Runs",
		numberColumn("Run"), textColumn("Started (UTC)"), textColumn("Path"),
		verdictColumn("Verdict"), textColumn("Changed"), textColumn("Left out"))
	for i, r := range slices.Backward(h.Runs) {
		started := r.Started.UTC().Format("2006-01-02 15:04")
		t.add(strconv.Itoa(i+1), started, r.Path, verdictStatus(r.Verdict).String(), releases(r), r.LeftOut)
	}
	return t
}
