// Package history sets the newest of many runs against those before it. A change
// must meet the rules of package compare against a typical earlier run, and also
// stand out from the scatter between runs. It is pure.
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
	// window is how many earlier runs count: two weeks of nights are enough for
	// their scatter, and a change that was meant stops alarming in about one.
	window = 14
	// leastEarlier is the fewest runs that have a scatter at all.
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
		if !s.Start.IsZero() && (first.IsZero() || s.Start.Before(first)) {
			first = s.Start
		}
	}
	return first
}

// Of orders at least one entry by start, and judges the newest.
func Of(entries []result.Entry, unread []Unread) *result.History {
	entries = inOrder(entries)
	newest := entries[len(entries)-1]
	h := &result.History{Version: result.Version, Kind: "history", Findings: compare.Unfinished(newest)}
	var used []run
	for i, e := range entries {
		r, own := e.Result, run{e, i, compare.Match(e.Result, newest.Result)}
		row := result.HistoryRun{Path: e.Path, Scenario: compare.Scenario(r), Started: Started(r), Verdict: r.Verdict, Simulated: r.Simulated}
		if i < len(entries)-1 {
			row.LeftOut = unlike(own, newest.Result)
		}
		if row.LeftOut == "" {
			if len(used) > 0 {
				row.Differences = compare.Releases(used[len(used)-1].Result, r)
			}
			if used = append(used, own); r.Driver != nil {
				row.Latency = r.Driver.Latency
			}
		}
		h.Runs, h.Simulated = append(h.Runs, row), h.Simulated || r.Simulated
	}
	for _, u := range unread {
		h.Findings = append(h.Findings, compare.Obstacle(u.Path, "It could not be read, and may be the newest run: "+u.Err.Error(), "Leave it out, or replace it."))
	}
	earlier := used[max(0, len(used)-1-window) : len(used)-1]
	if len(earlier) < leastEarlier {
		h.Findings = append(h.Findings, compare.Obstacle("runs",
			fmt.Sprintf("The newest run can be held against %s, and it takes %d to show how runs scatter.", words.Count(len(earlier), "earlier run"), leastEarlier),
			"Add complete runs of the same scenario, or use gpusoak compare for two."))
	}
	if len(earlier) > 0 {
		h.Findings = append(h.Findings, judge(earlier, newest.Result)...)
	}
	h.Tracks, h.Verdict = tracks(used, newest.Result), compare.Verdict(h.Findings)
	return h
}

// inOrder also drops a run that was named twice, as by a link called latest: it
// would be held against itself.
func inOrder(entries []result.Entry) []result.Entry {
	entries = slices.Clone(entries)
	slices.SortStableFunc(entries, func(a, b result.Entry) int { return Started(a.Result).Compare(Started(b.Result)) })
	return slices.CompactFunc(entries, func(a, b result.Entry) bool {
		return Started(a.Result).Equal(Started(b.Result)) && slices.EqualFunc(a.Result.Findings, b.Result.Findings, func(f, g result.Finding) bool {
			return f.Verdict == g.Verdict && f.Level == g.Level && f.Samples == g.Samples
		})
	})
}

func unlike(earlier run, newest *result.Result) string {
	switch r := earlier.Result; {
	case r.Simulated && !newest.Simulated:
		return "simulated"
	case !r.Simulated && newest.Simulated:
		return "not simulated"
	case compare.Scenario(r) != compare.Scenario(newest):
		return "another scenario: " + cmp.Or(compare.Scenario(r), "an analysis")
	case !r.Complete:
		return "incomplete"
	case !slices.ContainsFunc(earlier.pairs, compare.Shared):
		return "no finding in common"
	}
	return ""
}

// tracks follows each agent's memory, and whatever else has leaked in some run.
func tracks(runs []run, newest *result.Result) []result.Track {
	var all []result.Track
	for i, f := range newest.Findings {
		if f.Check != catalog.LeakCheck {
			continue
		}
		track, wanted := result.Track{Subject: f.Subject, Metric: f.Metric}, !f.Advisory
		for _, r := range runs {
			if own := r.pairs[i].Old; own != nil && own.Samples > 0 {
				track.Points = append(track.Points, result.TrackPoint{Run: r.index, Verdict: own.Verdict, Level: own.Level, PerHour: own.PerHour})
				wanted = wanted || own.Verdict == result.Fail
			}
		}
		if wanted && len(track.Points) > 0 {
			all = append(all, track)
		}
	}
	return all
}
