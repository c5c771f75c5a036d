package leak

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

// defaultBudget is the rate that a pass without a budget is measured against.
const defaultBudget = "512 KiB/h"

type phraser struct {
	Case
	trend.Outcome
	finding *result.Finding
}

func phrase(f *result.Finding, c Case, outcome trend.Outcome) {
	p := phraser{Case: c, Outcome: outcome, finding: f}
	switch f.Verdict {
	case result.Fail:
		p.leak()
	case result.Pass:
		p.stable()
	default:
		p.unclear()
	}
}

func (p phraser) amount(v float64) string { return p.Metric.Describe().Unit.Format(v) }

func (p phraser) interval(i trend.Interval, unit string) string {
	return fmt.Sprintf("%s%s (95%% interval %s to %s)", p.amount(i.Value), unit, p.amount(i.Low), p.amount(i.High))
}

func (p phraser) leak() {
	f := p.finding
	var parts []string
	for _, cost := range p.Named {
		parts = append(parts, p.interval(cost.PerEvent, " per "+catalog.TriggerName(cost.Trigger).Describe().Event))
	}
	said := strings.Join(parts, " and ")
	byTime := slices.ContainsFunc(p.Named, func(c trend.Cost) bool { return c.Trigger == trend.Time })
	if at := slices.IndexFunc(p.Costs, func(c trend.Cost) bool { return c.Trigger == trend.Time }); at >= 0 && len(parts) > 0 && !byTime && p.Costs[at].PerEvent.Low <= 0 {
		said += ", and nothing that shows at rest"
	}
	switch {
	case p.PerHour == nil:
	case len(parts) == 0:
		said = p.interval(*p.PerHour, "/h")
	case byTime && len(parts) == 1:
		said = p.interval(*p.PerHour, "/h") + ", with time, whatever the load"
	default:
		said += "; under this load that is " + p.interval(*p.PerHour, "/h")
	}
	f.Summary = fmt.Sprintf("%s leaks %s: %s%s.", p.Subject, p.Metric.Describe().Noun, said, p.forecast())
	f.Details = append(f.Details, words.Sentence(p.Reason))
	f.Next = "Send this report to the program's maintainers, with the command that reruns it."
	switch {
	case len(f.Candidates) > 0:
		f.Details = append(f.Details, fmt.Sprintf("The phases cannot separate growth by %s.", words.List(f.Candidates, "and by")))
		f.Next = "To name the trigger, run a scenario in which each of these has a phase to itself, as agent-leak does, or run it for longer."
	case len(parts) == 0 && len(p.Series.Rests) == 0:
		f.Next = "To learn whether time, GPU load, processes or scrapes drive it, run the program under gpusoak run agent-leak."
	case len(parts) == 0:
		f.Next = "To name the trigger, run for longer, with at least 4 repeats."
	}
}

func (p phraser) forecast() string {
	limit := p.finding.Limit
	if limit == nil {
		return ""
	}
	name := p.amount(limit.Bytes) + " limit"
	if limit.From == Cgroup {
		name = p.amount(limit.Bytes) + " cgroup limit"
	}
	if limit.Hours <= 0 {
		return "; it has reached its " + name
	}
	latest := "never"
	if limit.HoursHigh > 0 {
		latest = words.Hours(limit.HoursHigh)
	}
	date := ""
	// A date helps when it is days away, and time.Duration ends at 292 years.
	if hours := p.Series.Hours; !p.Start.IsZero() && limit.Hours >= 48 && limit.Hours < 1e6 {
		date = ", around " + p.Start.Add(time.Duration((hours[len(hours)-1]+limit.Hours)*float64(time.Hour))).Format(time.DateOnly)
	}
	when := words.Hours(limit.Hours)
	if soonest := words.Hours(limit.HoursLow); soonest != latest {
		when += fmt.Sprintf(" (%s to %s)", soonest, latest)
	}
	return fmt.Sprintf("; at that rate it reaches its %s in %s%s", name, when, date)
}

func (p phraser) stable() {
	f := p.finding
	said := fmt.Sprintf("%s keeps its %s at about %s", p.Subject, p.Metric.Describe().Noun, p.amount(p.Level))
	if p.Level == 0 {
		said = fmt.Sprintf("%s does not accumulate %s", p.Subject, p.Metric.Describe().Noun)
	}
	if p.RulesOut > 0 {
		said += fmt.Sprintf(": no leak faster than %s/h", p.amount(p.RulesOut))
	}
	if budget := p.Budget.PerHour; budget > 0 {
		said += fmt.Sprintf(", against a budget of %s/h", p.amount(budget))
	}
	var bounds []string
	for _, cost := range p.Costs {
		if cost.Trigger != trend.Time && cost.PerEvent.High > 0 {
			bounds = append(bounds, p.amount(cost.PerEvent.High)+" per "+catalog.TriggerName(cost.Trigger).Describe().Event)
		}
	}
	if len(bounds) > 0 && p.Metric.Describe().Unit == catalog.Bytes {
		said += ", and none over " + words.List(bounds, "or")
	}
	if p.Creeping && p.PerHour != nil {
		said += "; it does grow steadily, by " + p.interval(*p.PerHour, "/h") + ", which is under the margin" + p.forecast()
	}
	f.Summary = said + "."
	if p.NeedHours > 0 && p.Metric.Describe().Unit == catalog.Bytes && p.Budget.IsZero() {
		f.Next = fmt.Sprintf("Ruling out %s would take %s of about %s.", defaultBudget, p.stretch(), words.Hours(p.NeedHours))
	}
}

func (p phraser) stretch() string {
	if p.Log {
		return "a log"
	}
	return "a run"
}

func (p phraser) unclear() {
	f := p.finding
	f.Summary = fmt.Sprintf("Whether %s leaks %s is not settled: %s", p.Subject, p.Metric.Describe().Noun, p.Reason)
	if p.PerHour != nil {
		f.Summary += "; the trend is " + p.interval(*p.PerHour, "/h")
	}
	f.Summary += "."
	span := 0.0
	if hours := p.Series.Hours; len(hours) > 0 {
		span = hours[len(hours)-1] - hours[0]
	}
	goal := "settle it"
	if budget := p.Budget.PerHour; budget > 0 {
		goal = fmt.Sprintf("settle a budget of %s/h at this noise", p.amount(budget))
	}
	switch {
	case p.Samples < leastSamples || span == 0:
		f.Next = fmt.Sprintf("It takes at least %d samples to judge a trend, and a few dozen to judge it well.", leastSamples)
		if p.NeedHours > 0 {
			f.Next += fmt.Sprintf(" At this pace, try %s of %s or more.", p.stretch(), words.Hours(p.NeedHours))
		}
	case p.Reason == trend.Untested(trend.Process):
		f.Next = "Leave that budget out, or use a scenario or a log that counts GPU processes."
	case p.Reason == trend.Untested(trend.Scrape):
		f.Next = "Leave that budget out, or have scrapes counted: give --scrape, or a log with their total."
	case p.NeedHours > 0:
		f.Next = fmt.Sprintf("It would take %s of about %s to %s.", p.stretch(), words.Hours(p.NeedHours), goal)
	default:
		f.Next = fmt.Sprintf("Try %s of %s or more, with as many samples or more.", p.stretch(), words.Hours(4*span))
	}
}

// leastSamples is what the method needs to say anything.
const leastSamples = 6
