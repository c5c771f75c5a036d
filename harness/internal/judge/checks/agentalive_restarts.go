package checks

import (
	"fmt"

	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

const (
	// At a run's end, an agent may be on its way back for a tenth of the run, within these
	// bounds, or for usualFactor times the longest that it took before.
	leastComeback = record.Millis(5000)
	mostComeback  = record.Millis(30_000)
	comebackParts = 10
	usualFactor   = 2
	// longestRestart is how long a page may be out around a restart, beside the time between the two lives.
	// It is Kubernetes's 30 s to shut down, and a minute to start.
	longestRestart = record.Millis(90_000)
)

// timeToComeBack takes the longest that it took before.
func timeToComeBack(run *state.Run, usual record.Millis) record.Millis {
	return max(usualFactor*usual, min(max(run.Now()/comebackParts, leastComeback), mostComeback))
}

// judgeRestarts looks at the deliberate ends of an agent. It gives a bare pass if they are in order.
func judgeRestarts(run *state.Run, agent *state.Agent, health *agentHealth) result.Finding {
	name := agent.Name()
	r := agent.Status().Recycling
	f := result.Finding{Verdict: result.Inconclusive, Next: seeAgentLog}
	switch {
	case r.Down && run.Now()-r.DownSince > timeToComeBack(run, r.LongestDown):
		f.Verdict = result.Fail
		const format = "After %s, %s %s, and did not come back in the %s that were left."
		f.Summary = fmt.Sprintf(format, duration(r.DownSince), name, health.lastEnd, duration(run.Now()-r.DownSince))
	case r.Ends > 0 && !r.Lasted:
		f.Verdict = result.Fail
		f.Summary = fmt.Sprintf("%s never stayed up: it ended at once, %s. The last time, it %s.",
			name, words.Count(r.Ends, "time"), health.lastEnd)
	case r.BriefEnds >= loopEnds:
		f.Summary = fmt.Sprintf("%s ended at once the last %d times that it started.", name, r.BriefEnds)
		f.Next = "If it is restarted that fast on purpose, end the run with a rest. " + seeAgentLog
	case 2*r.LongestAway > run.Now():
		f.Summary = fmt.Sprintf("%s took %s to come back, which is most of the run.", name, duration(r.LongestAway))
		f.Next = "Run for longer."
	case health.unexplainedKills > 0:
		const format = "%s was ended by SIGKILL, %s, which may have been for lack of memory."
		f.Summary = fmt.Sprintf(format, name, words.Count(health.unexplainedKills, "time"))
		f.Next = "Look in the kernel's log, and have it end on SIGTERM before its supervisor runs out of patience."
	default:
		return result.Finding{Verdict: result.Pass}
	}
	return f
}

// describeRestarts gives a clause on how often the agent restarted. It is empty unless that is allowed.
func describeRestarts(agent *state.Agent) string {
	if !agent.Described().AllowRestarts {
		return ""
	}
	status := agent.Status()
	text := "; it restarted " + words.Count(status.Relaunches, "time")
	if workers := status.Recycling.Workers; workers > 0 {
		text += " and replaced " + words.Count(workers, "worker")
	}
	return text + ", which is allowed"
}

// noteRestarts gives sentences on the ends that a pass takes on trust.
func noteRestarts(run *state.Run, agent *state.Agent) (notes []string) {
	r := agent.Status().Recycling
	if r.Killed > 0 {
		const format = "It was ended by SIGKILL %s, as when it ignores SIGTERM; no OOM kill was reported."
		notes = append(notes, fmt.Sprintf(format, words.Count(r.Killed, "time")))
	}
	if r.Unknown > 0 {
		const format = "The record does not say how it ended, %s, so a crash would have looked the same."
		notes = append(notes, fmt.Sprintf(format, words.Count(r.Unknown, "time")))
	}
	if r.Down {
		notes = append(notes, "It ended "+duration(run.Now()-r.DownSince)+" before the run did, and was not yet back.")
	}
	return notes
}

// restartGap is the time since the page of an agent that allows restarts was last good.
type restartGap struct {
	run   *state.Run
	agent *state.Agent
	// goodAt is when that was, and downThen the agent's downtime until then.
	goodAt, downThen record.Millis
	// start is how long the first good page took, and longest is the most that any took after a start.
	start, longest record.Millis
	everGood       bool
}

// newRestartGap gives nil for an agent that does not allow restarts.
func newRestartGap(run *state.Run, agent *state.Agent) *restartGap {
	if !agent.Described().AllowRestarts {
		return nil
	}
	return &restartGap{run: run, agent: agent}
}

// length leaves out the time between lives, which judgeRestarts judges.
func (g *restartGap) length() record.Millis {
	now := g.run.Now()
	return now - g.goodAt - (g.agent.Status().Recycling.Downtime(now) - g.downThen)
}

// hasRestart allows for an end that was noticed before the page's last good answer.
func (g *restartGap) hasRestart() bool {
	lastEnd := g.agent.Status().Recycling.LastEnd
	return lastEnd > 0 && lastEnd+g.run.Header().Sample >= g.goodAt
}

// isExcused reports whether a restart explains a gap that is over.
func (g *restartGap) isExcused() bool {
	return g.hasRestart() && g.length() <= min(longestRestart, g.run.Now()/2+outageTime)+usualFactor*g.start
}

// isExcusedAtEnd reports whether a restart may explain a gap that the run's end cut off. The
// agent may be shutting down, and not yet have exited.
func (g *restartGap) isExcusedAtEnd() bool {
	return g.length() < outageTime || g.hasRestart() && g.length() <= timeToComeBack(g.run, g.longest)
}

// close takes a good page.
func (g *restartGap) close() {
	if !g.everGood {
		g.start = g.length()
	}
	if !g.everGood || g.hasRestart() {
		g.longest = max(g.longest, g.length())
	}
	g.everGood = true
	g.goodAt = g.run.Now()
	g.downThen = g.agent.Status().Recycling.Downtime(g.goodAt)
}

// resume starts over with the agent of a resumed run.
func (g *restartGap) resume() {
	g.close()
	g.everGood = false
}
