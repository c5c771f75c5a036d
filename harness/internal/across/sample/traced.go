package sample

import (
	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/result"
)

// Site leaks so many MiB an hour in a function of a.c, with each of 3,600 polls.
func Site(function string, perHour float64) result.Site {
	bounded := func(value float64) result.Interval {
		return result.Interval{Value: value, Low: 0.95 * value, High: 1.05 * value}
	}
	return result.Site{
		Function: function,
		File:     "/src/a.c",
		Line:     10,
		Heap:     "malloc",
		Verdict:  result.Fail,
		PerHour:  new(bounded(perHour * MiB)),
		Trigger:  &result.Trigger{Name: string(catalog.Poll), PerEvent: bounded(perHour * MiB / 3600)},
		Stack:    []result.Frame{{Function: function}},
		Seconds:  []float64{0, 1},
		Values:   []float64{0, 1},
	}
}

// Traced is a run whose agent "a" polls once a second, and has these growing sites.
// Its heap passes if none of them fails, and then rules out 0.1 MiB an hour.
func Traced(sites ...result.Site) *result.Result {
	verdict := result.Pass
	perHour := 0.0
	for _, s := range sites {
		perHour += s.PerHour.Value / MiB
		if s.Verdict == result.Fail {
			verdict = result.Fail
		}
	}
	f := Memory("a", verdict, 10, perHour, 0.05)
	f.Metric = result.Heap
	f.Sites = sites
	if verdict == result.Pass {
		f.RulesOut = (perHour + 0.1) * MiB
	} else {
		f.Trigger = sites[0].Trigger
	}
	r := Run(f, Check(catalog.AgentAliveCheck, "a", result.Pass))
	r.Verdict = verdict
	r.Agents[0].Trace = &result.Trace{Ways: []string{"native"}, Polls: 8 * 3600}
	return r
}

// SpedUp has a run's first agent run so many times as fast, and returns the run.
func SpedUp(r *result.Result, speed int) *result.Result {
	a := &r.Agents[0]
	a.Speed = &result.Speed{Asked: speed, Reached: float64(speed), Hours: float64(speed) * r.Run.Seconds / 3600}
	if a.Trace != nil {
		a.Trace.Polls *= int64(speed)
	}
	return r
}
