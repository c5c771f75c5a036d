package leak

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

// A forecast gets a date when it is days away, and well within the 292 years that a time.Duration holds.
const (
	nearestDateHours  = 48
	furthestDateHours = 1e6
)

// blindRerun is how many times longer a run is advised when the detector has no estimate.
const blindRerun = 4

// summary writes the sentences of one finding.
type summary struct {
	Case
	trend.Outcome
	metric  catalog.Metric
	phrases phrases
	limit   *result.Forecast
}

func newSummary(c Case, outcome trend.Outcome, limit *result.Forecast) summary {
	metric := c.Metric.Describe()
	return summary{Case: c, Outcome: outcome, metric: metric, phrases: phrasesFor(metric), limit: limit}
}

// summarize sets a finding's summary, details and next step.
func summarize(f *result.Finding, c Case, outcome trend.Outcome) {
	s := newSummary(c, outcome, f.Limit)
	switch outcome.Verdict {
	case trend.Leak:
		f.Summary = fmt.Sprintf("%s %s: %s%s.", s.Subject, s.phrases.grows, s.leakRate(), s.forecast())
		f.Details = []string{words.Sentence(reason(c, outcome))}
		f.Details = slices.Concat(f.Details, s.doubts(), s.refill())
		f.Next = s.afterLeak()
	case trend.Stable:
		f.Summary = s.stable()
		f.Next = s.afterStable()
		if s.Creeping {
			f.Notes = []string{s.creep() + s.forecast() + "."}
		}
		f.Notes = append(f.Notes, s.plateau()...)
	case trend.Inconclusive:
		f.Summary = s.inconclusive()
		f.Next = s.afterInconclusive()
	}
}

func (s summary) amount(value float64) string { return s.metric.Unit.Format(value) }

func (s summary) interval(in fit.Interval, per string) string {
	return fmt.Sprintf("%s%s (95%% interval %s to %s)", s.amount(in.Value), per, s.amount(in.Low), s.amount(in.High))
}

func (s summary) hourly() string { return s.interval(*s.PerHour, "/h") }

func perEvent(cost trend.Cost) string { return " per " + cost.Trigger.Describe().Event }

func byTime(cost trend.Cost) bool { return cost.Trigger == catalog.Time }

// leakRate gives the cost of each trigger that is named, and the growth per hour.
func (s summary) leakRate() string {
	timeIsNamed := slices.ContainsFunc(s.Named, byTime)
	switch {
	case len(s.Named) == 0:
		return s.hourly()
	case len(s.Named) == 1 && timeIsNamed && !s.partlyTolerated():
		return s.hourly() + ", with time, whatever the load"
	}
	var costs []string
	for _, cost := range s.Named {
		costs = append(costs, s.interval(cost.PerEvent, perEvent(cost)))
	}
	text := strings.Join(costs, " and ")
	timeMayBeFree := slices.ContainsFunc(s.Costs, func(c trend.Cost) bool { return byTime(c) && c.PerEvent.Low <= 0 })
	if !timeIsNamed && timeMayBeFree {
		text += ", and nothing that shows at rest"
	}
	return text + "; under this load that is " + s.hourly()
}

func (s summary) refill() []string {
	if s.Refill == nil {
		return nil
	}
	const format = "It also steps up as phase %s begins, and not as that goes on. That is counted with phase %s, " +
		"whose leak takes blocks that a caching allocator must then replace."
	return []string{fmt.Sprintf(format, s.Refill.Seen, s.Refill.Caused)}
}

func (s summary) plateau() []string {
	if s.Rule != trend.CachePlateau {
		return nil
	}
	const format = "It rose in steps that got rarer, with one of %s in the last half, as a caching allocator does " +
		"when it meets a larger request. A leak that slow looks the same: to rule one out, warm up for longer."
	return []string{fmt.Sprintf(format, s.amount(s.CacheStep))}
}

// partlyTolerated reports whether a trigger that is not named surely adds growth, within its budget.
func (s summary) partlyTolerated() bool {
	return slices.ContainsFunc(s.Costs, func(cost trend.Cost) bool {
		return s.Budget.PerEvent[cost.Trigger] > 0 && cost.PerEvent.Low > 0
	})
}

// doubts says why a leak has no trigger, and what each candidate that is counted would cost.
func (s summary) doubts() []string {
	if s.Unexplained {
		largest := slices.MaxFunc(s.ByPhase, func(a, b trend.PhaseGrowth) int {
			return cmp.Compare(a.Growth.Value, b.Growth.Value)
		})
		return []string{"It grows most in phase " + largest.Name + ", by something that the run does not count: " +
			"each trigger that might explain it has a phase in which it leaves nothing."}
	}
	if len(s.Candidates) == 0 {
		return nil
	}
	var names, costs []string
	for _, candidate := range s.Candidates {
		names = append(names, string(candidate))
	}
	for _, cost := range s.Costs {
		if slices.Contains(s.Candidates, cost.Trigger) && !cost.Trigger.Describe().Timed {
			costs = append(costs, s.amount(cost.PerEvent.Value)+perEvent(cost))
		}
	}
	evidence := "The phases"
	if s.Log {
		evidence = "The log"
	}
	sentences := []string{evidence + " cannot separate growth by " + words.List(names, "and by") + "."}
	if len(names) == 1 {
		sentences = []string{"It may be by " + names[0] + ", or by something that the run does not count."}
	}
	if len(costs) > 0 {
		sentences = append(sentences, "As the only cause, that would be "+words.List(costs, "or")+".")
	}
	return sentences
}

func (s summary) afterLeak() string {
	switch {
	case s.phrases.advice != "":
		return s.phrases.advice
	case s.Unexplained:
		return "To name the trigger, find what else happens in that phase, and make it an action."
	case len(s.Candidates) > 0 && s.Log:
		return "To name the trigger, take a log in which the load comes and goes."
	case len(s.Candidates) > 0:
		return "To name the trigger, run a scenario in which each of these has a phase to itself, " +
			"as agent-leak does, or run it for longer."
	case len(s.Named) > 0 && s.Log:
		return "Send this report to the program's maintainers, with the log."
	case len(s.Named) > 0:
		return "Send this report to the program's maintainers, with the command that reruns it."
	case len(s.Rests) == 0:
		return "To learn whether time, GPU load, processes or scrapes drive it, " +
			"run the program under gpusoak run agent-leak; for your own events, watch it with --request or --signal."
	}
	return "To name the trigger, run for longer, with at least 4 repeats."
}

// forecast is a clause on when the limit is reached, or empty.
func (s summary) forecast() string {
	if s.limit == nil {
		return ""
	}
	name := limitName(s.metric.Unit, s.limit.Bytes, s.limit.From)
	if s.limit.Hours <= 0 {
		return "; it has reached its " + name
	}
	soonest := words.Hours(s.limit.HoursLow)
	latest := "never"
	if s.limit.HoursHigh > 0 {
		latest = words.Hours(s.limit.HoursHigh)
	}
	when := words.Hours(s.limit.Hours)
	if soonest != latest {
		when += fmt.Sprintf(" (%s to %s)", soonest, latest)
	}
	if !s.Start.IsZero() && s.limit.Hours >= nearestDateHours && s.limit.Hours < furthestDateHours {
		sinceStart := time.Duration((fit.Last(s.Hours) + s.limit.Hours) * float64(time.Hour))
		when += ", around " + s.Start.Add(sinceStart).Format(time.DateOnly)
	}
	return fmt.Sprintf("; at that rate it reaches its %s in %s", name, when)
}

// creep is a sentence, without its full stop, on steady growth that passes.
func (s summary) creep() string {
	allowed := "under the margin"
	if s.Rule == trend.WithinBudget || s.Budget.PerHour > 0 {
		allowed = "within its budget"
	}
	return fmt.Sprintf("%s shows steady growth in its %s, of %s, which is %s",
		s.Subject, s.metric.Noun, s.hourly(), allowed)
}

func (s summary) stable() string {
	var text string
	switch {
	case s.Creeping:
		text = s.creep() + s.forecast() + "; it is at about " + s.amount(s.Level)
	case s.Level == 0 && s.phrases.fault == leakFault:
		text = fmt.Sprintf("%s does not accumulate %s", s.Subject, s.metric.Noun)
	default:
		text = fmt.Sprintf("%s keeps its %s at about %s", s.Subject, s.metric.Noun, s.amount(s.Level))
	}
	return text + s.bounds() + "."
}

// bounds ends a sentence, but for its full stop, with what a pass rules out.
func (s summary) bounds() (text string) {
	if s.RulesOut > 0 {
		text += fmt.Sprintf(": no %s faster than %s/h", s.phrases.fault, s.amount(s.RulesOut))
	}
	if s.Budget.PerHour > 0 {
		text += fmt.Sprintf(", against a budget of %s/h", s.amount(s.Budget.PerHour))
	}
	var bounds []string
	for _, cost := range s.Costs {
		if !byTime(cost) && cost.PerEvent.High > 0 {
			bounds = append(bounds, s.amount(cost.PerEvent.High)+perEvent(cost))
		}
	}
	if len(bounds) > 0 && s.metric.Unit == catalog.Bytes {
		text += ", and none over " + words.List(bounds, "or")
	}
	return text
}

func (s summary) afterStable() string {
	if s.NeedHours <= 0 || !s.Budget.IsZero() {
		return ""
	}
	return fmt.Sprintf("Ruling out %s/h would take %s of about %s.",
		s.amount(trend.SlowLeak), s.runOrLog(), words.Hours(s.NeedHours))
}

func (s summary) runOrLog() string {
	if s.Log {
		return "a log"
	}
	return "a run"
}

func (s summary) inconclusive() string {
	text := fmt.Sprintf("Whether %s %s is not settled: %s", s.Subject, s.phrases.grows, reason(s.Case, s.Outcome))
	if s.PerHour != nil {
		text += "; the trend is " + s.hourly()
	}
	return text + "."
}

func (s summary) afterInconclusive() string {
	switch s.Rule {
	case trend.Excused:
		return s.Remedy
	case trend.PooledLivesRise, trend.UnclearLives:
		return "Find out why it restarts, and let one process run for longer; or take samples more often."
	case trend.HeldAtLimit:
		return "Raise the limit, and see whether the growth stops."
	case trend.MostlyGaps:
		return "Take a log without the gaps, or cut this one down to a stretch that has none."
	case trend.KillsOrGarbage, trend.LivesOrTeeth:
		return "Check whether it was restarted (kubectl get pod, docker inspect). " +
			"Then give its limit with --limit, or use gpusoak watch, which sees each restart."
	case trend.WideBound:
		return fmt.Sprintf("It would take a log of about %s, under a steady load, to settle it; "+
			"or say with --budget how much growth you can accept.", words.Hours(s.NeedHours))
	case trend.UntestedBudget:
		return adviseOnUntested(s.About)
	case trend.TooFewSamples:
		text := fmt.Sprintf("It takes at least %d samples to judge a trend, and a few dozen to judge it well.",
			trend.FewestSamples)
		if s.NeedHours > 0 {
			text += fmt.Sprintf(" At this pace, try %s of %s or more.", s.runOrLog(), words.Hours(s.NeedHours))
		}
		return text
	}
	if s.NeedHours <= 0 {
		hours := blindRerun * (fit.Last(s.Hours) - s.Hours[0])
		return fmt.Sprintf("Try %s of %s or more, with as many samples or more.", s.runOrLog(), words.Hours(hours))
	}
	goal := "settle it"
	if s.Budget.PerHour > 0 {
		goal = fmt.Sprintf("settle a budget of %s/h at this noise", s.amount(s.Budget.PerHour))
	}
	return fmt.Sprintf("It would take %s of about %s to %s.", s.runOrLog(), words.Hours(s.NeedHours), goal)
}
