package gate

import (
	"fmt"
	"slices"

	"github.com/gpusoak/gpusoak/cmd/internal/checknames"
	"github.com/gpusoak/gpusoak/harness/result"
)

// An agent that ends in the first startShare of a run, within these bounds in seconds, did not start.
// They are generous: a commit that is wrongly skipped only widens the answer, and one that is
// wrongly blamed spoils it. Python can take seconds over its imports, and a build a minute.
const (
	startShare    = 0.5
	shortestStart = 10
	longestStart  = 120
)

// The kinds of event that tell how an agent ended.
const (
	exitedEvent    = "agent-exited"
	oomEvent       = "agent-oom"
	overLimitEvent = "agent-over-limit"
)

// OfCommit is OfRun for one step of a bisection. A commit whose agent did not start is inconclusive
// whatever else was found, since its start-up or its build may look like a leak, or like a pass.
// Choosing agent-alive by name makes a crash count whenever it came.
func (o *Only) OfCommit(r *result.Result) Decision {
	seeksCrash := slices.Contains(o.selectors, selector{check: checknames.AgentAlive})
	decisions := []Decision{o.OfRun(r)}
	for _, described := range r.Agents {
		a := agent{described.Name, r}
		alive := a.finding(checknames.AgentAlive, "")
		if seeksCrash && alive.Verdict == result.Fail {
			continue
		}
		if why := a.whyNotStarted(); why != "" {
			d := unsupported(a.name + " did not start: " + why)
			d.Excused = true
			return d
		}
		// The findings that were chosen may pass a wrapper that has nothing left to run.
		if alive.Verdict == result.Inconclusive && alive.Accepted == "" {
			decisions = append(decisions, decidedBy(alive))
		}
	}
	return worst(decisions...)
}

// agent is one of a result's agents.
type agent struct {
	name string
	in   *result.Result
}

// whyNotStarted is empty for an agent that got going. One that ran into a limit did, however soon.
func (a agent) whyNotStarted() string {
	alive := a.finding(checknames.AgentAlive, "")
	exit := a.event(exitedEvent)
	switch {
	case a.reachedLimit():
	case exit != nil && alive.Verdict != result.Pass && exit.At < a.startEnd():
		return fmt.Sprintf("after %.1f s it %s", exit.At, exit.Text)
	case a.hasPage() && !a.answered():
		return "its metrics page never answered"
	case exit == nil && alive.Verdict == result.Fail && alive.Accepted == "" && !a.answered():
		// A program failed under a supervisor, and nothing shows that it ever worked.
		return "it may never have worked, as agent-alive says: " + clause(alive.Summary)
	}
	return ""
}

// startEnd is the second of the run up to which the agent may still be starting.
func (a agent) startEnd() float64 {
	if a.answered() {
		return shortestStart
	}
	length := max(a.in.Run.Seconds, a.in.Run.PlannedSeconds)
	return min(max(startShare*length, shortestStart), longestStart)
}

func (a agent) reachedLimit() bool {
	atLimit := a.finding(checknames.AgentLimit, "").Verdict == result.Fail
	return atLimit || a.event(oomEvent) != nil || a.event(overLimitEvent) != nil
}

func (a agent) hasPage() bool {
	return a.finding(checknames.AgentPage, "").Check != "" || a.finding(checknames.Leak, result.SeriesCount).Check != ""
}

// answered reports whether its page was ever read. The run counts scrapes
// over all agents, so among several the samples of its own page tell.
func (a agent) answered() bool {
	if !a.hasPage() || a.in.Counts.Scrapes == 0 {
		return false
	}
	series := a.finding(checknames.Leak, result.SeriesCount)
	return len(a.in.Agents) == 1 || series.Check == "" || series.Samples > 0
}

// finding is the zero value if the agent has none of that kind.
func (a agent) finding(check string, metric result.Metric) result.Finding {
	for _, f := range a.in.Findings {
		if f.Subject == a.name && f.Check == check && f.Metric == metric {
			return f
		}
	}
	return result.Finding{}
}

// event gives the agent's first of a kind, or nil.
func (a agent) event(kind string) *result.Event {
	for i, e := range a.in.Events {
		if e.Subject == a.name && e.Kind == kind {
			return &a.in.Events[i]
		}
	}
	return nil
}
