package checks

import (
	"fmt"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

func init() { register(catalog.AgentAliveCheck, newAgentAlive) }

// An agent has stopped answering after this many failed scrapes in a row, if
// they last this long or until the run's end. Prometheus's own alerts wait longer.
const (
	outageScrapes = 3
	outageTime    = record.Millis(10_000)
)

// agentAlive fails an agent that ends, is OOM-killed, is stopped or stops answering scrapes.
// One that allows restarts may end in order, if it comes back.
type agentAlive struct {
	run    *state.Run
	agents map[*state.Agent]*agentHealth
}

type agentHealth struct {
	exits, oomKills int
	// overLimit is set if gpusoak stopped it for outgrowing its limit.
	overLimit bool
	// firstExit completes "the agent ...".
	firstExit   string
	firstExitAt record.Millis
	// survivors are the processes that were left then.
	survivors []string
	// lost says how it went down with the Docker engine or the machine, and is empty if it did not.
	lost string
	// lastEnd completes "the agent ..." for the latest deliberate end, which is not among the exits.
	lastEnd string
	// unexplainedKills counts those by SIGKILL, where nothing would have reported a kill for lack of memory.
	unexplainedKills int
	// gap is nil unless the agent allows restarts.
	gap    *restartGap
	unseen unseenRestarts

	answered  bool
	hadSeries bool
	// failures counts the scrapes in a row that have failed, from failingSince to failedAt.
	failures     int
	failingSince record.Millis
	failedAt     record.Millis
	lastError    string
	lastTook     record.Millis
	// outage describes the first run of failures that counted, and is empty if none did.
	outage string
}

func newAgentAlive(run *state.Run) check {
	c := &agentAlive{run: run, agents: map[*state.Agent]*agentHealth{}}
	for _, agent := range run.Agents() {
		c.agents[agent] = &agentHealth{gap: newRestartGap(run, agent)}
	}
	return c
}

func (c *agentAlive) observe(row *record.Row, _ *state.Poll) {
	switch {
	case row.Scrape != nil:
		if health := c.agents[c.run.Agent(row.Scrape.Agent)]; health != nil {
			health.addScrape(row.T, row.Scrape)
		}
	case row.Process != nil:
		if health := c.agents[c.run.Agent(row.Process.Agent)]; health != nil {
			health.unseen.addProcess(row.Process)
		}
	case row.Is(record.Resumed):
		for _, health := range c.agents {
			if health.gap != nil {
				health.endOutageWithRestarts()
				health.gap.resume()
			}
			health.answered = false
			health.failures = 0
			health.lost = ""
			health.unseen.resumed = true
		}
	case row.Event != nil:
		agent := c.run.AgentNamed(row.Event.Subject)
		if health := c.agents[agent]; health != nil {
			if row.Is(record.AgentExited) && health.exits == 0 {
				health.survivors = survivorsOf(agent)
			}
			health.addEvent(row.T, row.Event)
		}
	}
}

func (h *agentHealth) addEvent(now record.Millis, event *record.Event) {
	switch event.Kind {
	case record.AgentOOM:
		h.oomKills++
	case record.AgentLost:
		h.lost = event.Text
	case record.AgentOverLimit:
		h.overLimit = true
		h.addExit(now, event.Text)
	case record.AgentExited:
		if !state.IsDeliberate(event) {
			h.addExit(now, event.Text)
			return
		}
		h.lastEnd = event.Text
		if exit := event.End.Exit; exit != nil && exit.WasKilled() && !event.End.ByEngine {
			h.unexplainedKills++
		}
	}
}

func (h *agentHealth) addExit(now record.Millis, how string) {
	if h.exits == 0 {
		h.firstExit = how
		h.firstExitAt = now
	}
	h.exits++
}

func (h *agentHealth) addScrape(now record.Millis, scrape *record.Scrape) {
	if scrape.Error == "" {
		if h.gap != nil {
			if !h.gap.isExcused() && h.failedAt-h.failingSince >= outageTime {
				h.noteOutage(outageScrapes)
			}
			h.gap.close()
		}
		h.answered = true
		h.hadSeries = h.hadSeries || scrape.Series > 0
		h.failures = 0
		return
	}
	if h.failures == 0 {
		h.failingSince = now - scrape.Took
	}
	h.failures++
	h.lastError = scrape.Error
	h.failedAt = now
	h.lastTook = scrape.Took
	// Whether a restart explains an outage is known only when that is over.
	if h.gap == nil && now-h.failingSince >= outageTime {
		h.noteOutage(outageScrapes)
	}
}

// endOutageWithRestarts is endOutage for an agent that allows restarts.
func (h *agentHealth) endOutageWithRestarts() {
	if !h.gap.isExcusedAtEnd() {
		h.noteOutage(outageScrapes - 1)
	}
}

// endOutage also counts an agent that hangs up to the run's end, where there is time for fewer scrapes.
func (h *agentHealth) endOutage(end, sample record.Millis) {
	h.noteOutage(outageScrapes)
	if end-h.failingSince >= outageTime {
		h.noteOutage(outageScrapes - 1)
	}
	// The scrape that the end cut off is not on record. It began at once after one that took longer than a sample.
	if h.lastTook >= max(outageTime, sample) && end-h.failedAt >= h.lastTook/2 {
		h.noteOutage(1)
	}
}

// noteOutage does not count failures before the first answer, when the agent may still be starting.
func (h *agentHealth) noteOutage(fewest int) {
	if h.answered && h.failures >= fewest && h.outage == "" {
		h.outage = fmt.Sprintf("stopped answering scrapes %s into the run (%s)", duration(h.failingSince), h.lastError)
	}
}

func (c *agentAlive) report() report {
	var findings []result.Finding
	for _, agent := range c.run.Agents() {
		health := c.agents[agent]
		if health.gap != nil {
			health.endOutageWithRestarts()
		} else if c.run.Complete() {
			health.endOutage(c.run.Now(), c.run.Header().Sample)
		}
		f := c.judge(agent, health)
		f.Check = catalog.AgentAliveCheck
		f.Subject = agent.Name()
		f.Samples = agent.Status().Ticks
		findings = append(findings, f)
	}
	if len(findings) == 0 {
		noAgent := inconclusive(catalog.AgentAliveCheck, wholeRun, "The run had no agent.", "Name one.")
		findings = append(findings, noAgent)
	}
	return report{findings: findings}
}

const seeAgentLog = "Look at its log; for an agent that gpusoak launched, that is under " +
	record.LogDir + "/ in the run directory."

const afterOOM = "See whether its memory leaks, or whether its limit is too low."

// judge leaves it to the caller to say which check and subject the finding is of.
func (c *agentAlive) judge(agent *state.Agent, health *agentHealth) result.Finding {
	failed := func(summary string) result.Finding {
		return result.Finding{Verdict: result.Fail, Summary: summary, Next: seeAgentLog}
	}
	unsettled := func(summary, next string) result.Finding {
		return result.Finding{Verdict: result.Inconclusive, Summary: summary, Next: next}
	}
	name := agent.Name()
	page := agent.Described().Scrape
	status := agent.Status()
	inner := judgeInnerProcesses(c.run, agent)
	restarts := judgeRestarts(c.run, agent, health)
	switch {
	case health.oomKills > 0 && agent.Described().Trace:
		return allowForTracer(agent, failed(name+", or a process of it, was OOM-killed."))
	case health.exits > 0:
		return health.describeExit(agent)
	case health.oomKills > 0 && health.lastEnd != "":
		times := words.Count(health.oomKills, "time")
		f := failed(fmt.Sprintf("%s, or a process of it, was OOM-killed, %s.", name, times))
		f.Next = afterOOM
		return f
	case health.oomKills > 0:
		times := words.Count(health.oomKills, "time")
		return failed(fmt.Sprintf("A process in the %s of %s was OOM-killed, %s.", agent.Enclosure(), name, times))
	case health.lost != "" && agent.Described().InCgroup:
		return unsettled(fmt.Sprintf("%s %s, which says nothing about it.", name, health.lost), "Resume the run.")
	case health.lost != "":
		return unsettled(fmt.Sprintf("%s %s, which says nothing about it.", name, health.lost),
			"Run it again, or turn on the engine's live-restore.")
	case restarts.Verdict == result.Fail:
		return restarts
	case inner.Verdict == result.Fail:
		return inner
	case health.outage != "":
		return allowForTracer(agent, failed(fmt.Sprintf("%s %s.", name, health.outage)))
	case status.Ticks == 0:
		return unsettled(name+" was never sampled.", "Run as root, or as the agent's user.")
	case 2*status.StoppedTicks > status.Ticks:
		return failed(name + " was stopped by a signal for most of the run.")
	case page != "" && !health.answered:
		return unsettled(fmt.Sprintf("%s ran, but %s never answered: %s.", name, page, health.lastError),
			"Check the scrape address against the one that the agent listens on.")
	case page != "" && !health.hadSeries:
		return unsettled(fmt.Sprintf("%s ran, but %s never had a metric in Prometheus's text format.", name, page),
			"Check the path of the scrape address: it is usually /metrics.")
	case restarts.Verdict == result.Inconclusive:
		return restarts
	case inner.Verdict == result.Inconclusive:
		return inner
	}
	f := c.describeSurvivor(agent)
	f.Notes = slices.Concat(inner.Notes, noteRestarts(c.run, agent), health.unseen.notes(agent))
	return f
}

func (h *agentHealth) describeExit(agent *state.Agent) result.Finding {
	after := duration(h.firstExitAt)
	f := result.Finding{
		Verdict: result.Fail,
		Summary: fmt.Sprintf("After %s, %s %s.", after, agent.Name(), h.firstExit),
		Next:    seeAgentLog,
	}
	if h.oomKills > 0 {
		f.Summary = fmt.Sprintf("%s was OOM-killed: after %s it %s.", agent.Name(), after, h.firstExit)
	}
	if h.oomKills > 0 || h.overLimit {
		f.Next = afterOOM
	}
	if agent.Described().Speed > 1 {
		f.Details = append(f.Details, "Its own time-outs ran fast too: see whether it also ends without --speed.")
	} else if agent.Described().Trace {
		f.Details = append(f.Details, "It had the tracer loaded: see whether it also ends without --trace.")
	}
	if len(h.survivors) > 0 {
		f.Details = append(f.Details, "It left "+words.Some(h.survivors, mostNamed)+" running.")
	}
	if relaunches := agent.Status().Relaunches; relaunches > 0 {
		ends := h.exits + agent.Status().Recycling.Ends
		f.Details = append(f.Details,
			fmt.Sprintf("It ended %s and came back %s.", words.Count(ends, "time"), words.Count(relaunches, "time")))
	}
	return f
}

func (c *agentAlive) describeSurvivor(agent *state.Agent) result.Finding {
	summary := fmt.Sprintf("%s ran for all %s", agent.Name(), duration(c.run.Now()))
	if agent.Described().Scrape != "" {
		summary += " and answered " + words.Count(agent.Status().Scrapes, "scrape")
	}
	f := result.Finding{Verdict: result.Pass, Summary: summary + describeRestarts(agent) + "."}
	if survivors := survivorsOf(agent); len(survivors) > 0 && !hasRoot(agent) {
		f.Details = append(
			f.Details,
			"Its first process has ended, and left "+words.Some(survivors, mostNamed)+" running.",
		)
	}
	withholdPass(&f, samplesEndEarly(c.run, agent.Status().LastTick))
	return f
}

// survivorsOf names an agent's live processes, apart from its first.
func survivorsOf(agent *state.Agent) (names []string) {
	for process := range agent.Processes() {
		if process.IsLive() && !process.IsRoot() {
			names = append(names, nameProcess(process.PID, process.Command))
		}
	}
	return names
}

func hasRoot(agent *state.Agent) bool {
	for process := range agent.Processes() {
		if process.IsRoot() {
			return true
		}
	}
	return false
}
