// Package leak turns the detector's outcome for one series into a finding and a
// chart, and has all of their wording. Runs and users' logs both come through
// here, so they are judged alike.
package leak

import (
	"math"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/jobs"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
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
	// Speed is how many times fast the subject ran. Its budget and the finding are in its own hours. Zero is one.
	Speed float64
}

var verdicts = map[trend.Verdict]result.Verdict{
	trend.Leak:         result.Fail,
	trend.Stable:       result.Pass,
	trend.Inconclusive: result.Inconclusive,
}

// Judge gives the finding, and where its trend lies on a chart.
func Judge(c Case) (result.Finding, *result.Fit) {
	speed := max(1, c.Speed)
	budget := c.Budget
	budget.PerHour *= speed
	options := trend.Options{
		Budget:  budget,
		Retains: c.Retains,
		Excused: c.Excuse != "",
		Log:     c.Log,
		Capped:  endsAtLimit(c),
	}
	if c.Log && c.Metric == catalog.GPUMemory {
		if outcome, hasJobs := jobs.Judge(c.Series, options); hasJobs {
			return findingOnJobs(c, outcome), place(outcome.Fit, speed)
		}
	}
	outcome := withFiniteFigures(trend.Judge(c.Series, options))
	if speed > 1 {
		outcome = inAgentHours(outcome, c, speed)
	}

	f := figures(c, outcome)
	summarize(&f, c, outcome)
	return f, place(outcome.Fit, speed)
}

func withFiniteFigures(o trend.Outcome) trend.Outcome {
	o.RulesOut = finiteOrZero(o.RulesOut)
	o.NeedHours = finiteOrZero(o.NeedHours)
	return o
}

// place puts a fitted line, which may be nil, on a chart.
func place(line *fit.Line, speed float64) *result.Fit {
	if line == nil {
		return nil
	}
	placed := &result.Fit{From: seconds(line.From), To: seconds(line.To), Value: line.Value}
	if speed > 1 {
		placed.Speed = speed
	}
	return placed
}

// figures is a finding without its sentences.
func figures(c Case, outcome trend.Outcome) result.Finding {
	f := result.Finding{
		Check:     catalog.LeakCheck,
		Subject:   c.Subject,
		Metric:    result.Metric(c.Metric),
		Unit:      result.Unit(c.Metric.Describe().Unit),
		Source:    c.Source,
		Verdict:   verdicts[outcome.Verdict],
		Rule:      string(outcome.Rule),
		Samples:   outcome.Samples,
		Level:     outcome.Level,
		PerHour:   (*result.Interval)(outcome.PerHour),
		RulesOut:  outcome.RulesOut,
		NeedHours: outcome.NeedHours,
	}
	for _, cost := range outcome.Costs {
		f.Costs = append(f.Costs, trigger(cost))
	}
	for _, candidate := range outcome.Candidates {
		f.Candidates = append(f.Candidates, string(candidate))
	}
	if outcome.Verdict != trend.Stable || c.Metric == catalog.Memory || c.Metric == catalog.GPUMemory {
		for _, phase := range outcome.ByPhase {
			f.ByPhase = append(f.ByPhase, result.PhaseGrowth{Phase: phase.Name, PerPass: result.Interval(phase.Growth)})
		}
	}
	if len(outcome.Named) > 0 {
		f.Trigger = new(trigger(outcome.Named[0]))
	}
	f.Limit = describeForecast(outcome.ToLimit, c.Limit, c.LimitFrom)
	return f
}

// Forecast says when a level that grows at a rate reaches a limit, which came from Given or Cgroup.
// It is nil for never.
func Forecast(level, limit float64, from string, perHour fit.Interval) *result.Forecast {
	return describeForecast(trend.Forecast(level, limit, perHour), limit, from)
}

func describeForecast(hours *fit.Interval, limit float64, from string) *result.Forecast {
	if hours == nil || math.IsInf(hours.Value, 1) {
		return nil
	}
	return &result.Forecast{
		Bytes:     limit,
		From:      from,
		Hours:     hours.Value,
		HoursLow:  hours.Low,
		HoursHigh: finiteOrZero(hours.High),
	}
}

// finiteOrZero is for the figures in which zero means none, since JSON has no infinity.
func finiteOrZero(value float64) float64 {
	if math.IsNaN(value) || math.IsInf(value, 0) {
		return 0
	}
	return value
}

func trigger(cost trend.Cost) result.Trigger {
	return result.Trigger{Name: string(cost.Trigger), PerEvent: result.Interval(cost.PerEvent)}
}
