// Package history compares the newest of many runs with those before it. A change
// must meet the rules of package compare against a typical earlier run, and also
// stand out from the variation between runs. It is pure.
package history

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/across/compare"
	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

const (
	// mostEarlier is how many earlier runs count. Two weeks of nights are enough to
	// measure their variation, and an intended change stops alarming in about one.
	mostEarlier = 14
	// leastEarlier is the fewest runs that have any variation to measure.
	leastEarlier = 2
)

// Unread is a run that could not be read.
type Unread struct {
	Path string
	Err  error
}

// run is an entry with its findings matched to the newest run's.
type run struct {
	result.Entry
	index int           // in the history
	pairs []result.Pair // the first are in the order of the newest run's findings
}

// Started is when a run began, or the first time in an analysed log. It is zero
// for a log that has no dates.
func Started(r *result.Result) time.Time {
	if r.Run != nil {
		return r.Run.Started
	}
	var first time.Time
	for _, s := range r.Series {
		if s.Start.IsZero() {
			continue
		}
		if first.IsZero() || s.Start.Before(first) {
			first = s.Start
		}
	}
	return first
}

// Of orders at least one entry by start, and judges the newest.
func Of(entries []result.Entry, unread []Unread) *result.History {
	entries = oldestFirst(entries)
	newest := entries[len(entries)-1]
	h := &result.History{Version: result.Version, Kind: "history", Findings: compare.Unfinished(newest)}

	var used []run // those that are not left out; the last is the newest
	for i, e := range entries {
		current := run{Entry: e, index: i, pairs: compare.Match(e.Result, newest.Result)}
		row := rowOf(e)
		if i < len(entries)-1 {
			row.LeftOut = whyLeftOut(current, newest.Result)
		}
		if row.LeftOut == "" {
			if len(used) > 0 {
				row.Differences = compare.Releases(used[len(used)-1].Result, e.Result)
			}
			if e.Result.Driver != nil {
				row.Latency = e.Result.Driver.Latency
			}
			used = append(used, current)
		}
		h.Runs = append(h.Runs, row)
		h.Simulated = h.Simulated || row.Simulated
	}

	earlier := used[:len(used)-1]
	earlier = earlier[max(0, len(earlier)-mostEarlier):]
	h.Findings = append(h.Findings, blockers(unread, len(earlier))...)
	if len(earlier) > 0 {
		h.Findings = append(h.Findings, judge(earlier, newest.Result)...)
	}
	h.Tracks = tracks(used, newest.Result)
	h.Verdict = compare.Verdict(h.Findings)
	return h
}

func rowOf(e result.Entry) result.HistoryRun {
	return result.HistoryRun{
		Path:      e.Path,
		Scenario:  compare.Scenario(e.Result),
		Started:   Started(e.Result),
		Verdict:   e.Result.Verdict,
		Simulated: e.Result.Simulated,
	}
}

// blockers keep a history from passing when a run is unread, or the earlier runs are too few.
func blockers(unread []Unread, earlierRuns int) []result.Change {
	var all []result.Change
	for _, u := range unread {
		summary := "It could not be read, and may be the newest run: " + u.Err.Error()
		all = append(all, compare.Blocker(u.Path, summary, "Leave it out, or replace it."))
	}
	if earlierRuns < leastEarlier {
		summary := fmt.Sprintf("The newest run can be held against %s, and it takes %d to show how runs scatter.",
			words.Count(earlierRuns, "earlier run"), leastEarlier)
		const next = "Add complete runs of the same scenario, or use gpusoak compare for two."
		all = append(all, compare.Blocker("runs", summary, next))
	}
	return all
}

// oldestFirst also drops a run that was named twice, as by a link called latest: it
// would be compared with itself.
func oldestFirst(entries []result.Entry) []result.Entry {
	sorted := slices.SortedStableFunc(slices.Values(entries), func(a, b result.Entry) int {
		return Started(a.Result).Compare(Started(b.Result))
	})
	return slices.CompactFunc(sorted, func(a, b result.Entry) bool { return sameRun(a.Result, b.Result) })
}

func sameRun(a, b *result.Result) bool {
	sameFigures := func(f, g result.Finding) bool {
		return f.Verdict == g.Verdict && f.Level == g.Level && f.Samples == g.Samples
	}
	return Started(a).Equal(Started(b)) && slices.EqualFunc(a.Findings, b.Findings, sameFigures)
}

// whyLeftOut is empty when the earlier run can be compared with the newest.
func whyLeftOut(earlier run, newest *result.Result) string {
	r := earlier.Result
	switch {
	case r.Simulated && !newest.Simulated:
		return "simulated"
	case !r.Simulated && newest.Simulated:
		return "not simulated"
	case compare.Scenario(r) != compare.Scenario(newest):
		return "another scenario: " + cmp.Or(compare.Scenario(r), "an analysis")
	case !r.Complete:
		return "incomplete"
	case !compare.AnyInCommon(earlier.pairs):
		return "no finding in common"
	}
	return ""
}

// tracks follows each agent's memory or heap, and whatever else has leaked in some run.
func tracks(runs []run, newest *result.Result) []result.Track {
	var all []result.Track
	for i, f := range newest.Findings {
		if f.Check != catalog.LeakCheck {
			continue
		}
		track := result.Track{Subject: f.Subject, Metric: f.Metric, Unit: compare.UnitOf(&f)}
		everFailed := false
		for _, r := range runs {
			inRun := r.pairs[i].Old
			if inRun == nil || inRun.Samples <= 0 {
				continue
			}
			point := result.TrackPoint{Run: r.index, Verdict: inRun.Verdict, Level: inRun.Level, PerHour: inRun.PerHour}
			if speed := (compare.RunFinding{Finding: inRun, In: r.Result}).Speed(); speed > 1 {
				point.Speed = speed
			}
			track.Points = append(track.Points, point)
			everFailed = everFailed || inRun.Verdict == result.Fail
		}
		if len(track.Points) > 0 && (!f.Advisory || everFailed) {
			all = append(all, track)
		}
	}
	return all
}
