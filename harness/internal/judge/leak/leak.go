// Package leak turns the statistics of one series into a finding and a chart.
// Runs and users' logs both come through here, so they are judged alike.
package leak

import (
	"math"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend"
	"github.com/gpusoak/gpusoak/harness/internal/series"
	"github.com/gpusoak/gpusoak/harness/result"
)

// Where a limit came from.
const (
	Given  = "given"
	Cgroup = "cgroup"
	Log    = "log"
)

// Case is one metric of one subject.
type Case struct {
	series.Series
	Budget catalog.Budget
	// Retains is set for the memory of an agent whose metric series were found to leak by this trigger.
	Retains catalog.TriggerName
	// Source is the file that the series was read from, if any.
	Source string
	// LimitFrom is Given, Cgroup or Log.
	LimitFrom string
	// Log is set for a user's log, which cannot be run again with more repeats.
	Log bool
	// Excuse, if set, is a harmless cause that would explain the growth, as a
	// clause. It makes a leak inconclusive, and Remedy says what would settle it.
	Excuse, Remedy string
}

var verdicts = map[trend.Verdict]result.Verdict{trend.Leak: result.Fail, trend.Stable: result.Pass, trend.Inconclusive: result.Inconclusive}

// Judge gives the finding, and where its trend lies on a chart.
func Judge(c Case) (result.Finding, *result.Fit) {
	outcome := trend.Judge(c.forTrend())
	excused := outcome.Verdict == trend.Leak && c.Excuse != ""
	if excused {
		outcome = trend.Outcome{Reason: c.Excuse, Samples: outcome.Samples, Level: outcome.Level, PerHour: outcome.PerHour, Fit: outcome.Fit}
	}
	// JSON has no infinity, and a zero in these means none.
	outcome.RulesOut, outcome.NeedHours = finiteOrZero(outcome.RulesOut), finiteOrZero(outcome.NeedHours)
	f := result.Finding{
		Check: catalog.LeakCheck, Subject: c.Subject, Metric: result.Metric(c.Metric), Unit: result.Unit(c.Metric.Describe().Unit), Source: c.Source, Verdict: verdicts[outcome.Verdict],
		Samples: outcome.Samples, Level: outcome.Level, PerHour: (*result.Interval)(outcome.PerHour),
	}
	if f.Verdict != result.Fail {
		f.RulesOut, f.NeedHours = outcome.RulesOut, outcome.NeedHours
	}
	for _, cost := range outcome.Costs {
		f.Costs = append(f.Costs, trigger(cost))
	}
	for _, candidate := range outcome.Candidates {
		f.Candidates = append(f.Candidates, string(candidate))
	}
	if len(outcome.Named) > 0 {
		main := trigger(outcome.Named[0])
		f.Trigger = &main
	}
	if to := outcome.ToLimit; to != nil && !math.IsInf(to.Value, 1) && (f.Verdict != result.Pass || outcome.Creeping) {
		f.Limit = &result.Forecast{Bytes: c.Series.Limit, From: c.LimitFrom, Hours: to.Value, HoursLow: to.Low, HoursHigh: finiteOrZero(to.High)}
	}
	if phrase(&f, c, outcome); excused {
		f.Next = c.Remedy
	}
	if outcome.Fit == nil {
		return f, nil
	}
	return f, &result.Fit{From: seconds(outcome.Fit.From), To: seconds(outcome.Fit.To), Value: outcome.Fit.Value}
}

func (c Case) forTrend() trend.Series {
	s := trend.Series{
		Hours: c.Hours, Values: c.Values, Count: c.Metric.Describe().Unit != catalog.Bytes, Quantum: c.Quantum, Limit: c.Limit,
		Budget:   trend.Budget{PerHour: c.Budget.PerHour, PerProcess: c.Budget.PerEvent[catalog.Process], PerScrape: c.Budget.PerEvent[catalog.Scrape]},
		Restarts: c.Restarts, Bare: c.Anonymous, Resumed: c.Resumed, Retains: trend.Trigger(c.Retains),
		Processes: c.Totals[catalog.Process], Scrapes: c.Totals[catalog.Scrape],
	}
	for _, r := range c.Rests {
		s.Rests = append(s.Rests, trend.Rest{
			From: r.From, To: r.To, Phase: r.Phase, Repeat: r.Repeat,
			BusySeconds: r.Totals[catalog.Load], Processes: r.Totals[catalog.Process], Scrapes: r.Totals[catalog.Scrape],
		})
	}
	return s
}

func finiteOrZero(value float64) float64 {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return 0
	}
	return value
}

func trigger(cost trend.Cost) result.Trigger {
	return result.Trigger{Name: string(cost.Trigger), PerEvent: result.Interval(cost.PerEvent)}
}

func seconds(hours float64) float64 { return math.Round(hours*3.6e6) / 1e3 }

// Chart thins samples to about most points; zero keeps all. It also gives the
// indexes that it kept.
func Chart(c Case, hours, values []float64, fit *result.Fit, most int) (result.Series, []int) {
	keep := series.Extremes(values, most)
	chart := result.Series{
		Subject: c.Subject, Metric: result.Metric(c.Metric), Unit: result.Unit(c.Metric.Describe().Unit), Source: c.Source, Start: c.Start,
		Seconds: series.Pick(hours, keep), Values: series.Pick(values, keep), Fit: fit,
	}
	for i, hour := range chart.Seconds {
		chart.Seconds[i] = seconds(hour)
	}
	for _, hour := range c.Series.Restarts {
		chart.Restarts = append(chart.Restarts, seconds(hour))
	}
	return chart, keep
}

// ChartPoints shares a report's room among its series.
func ChartPoints(charts int) int {
	const room, most, least = 30000, 1200, 60
	return max(least, min(most, room/max(1, charts)))
}
