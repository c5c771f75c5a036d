package checks

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

func init() { register(catalog.AgentAccuracyCheck, newAgentAccuracy) }

const (
	// agentLag is how long an agent may take to catch up with a worker.
	agentLag = record.Millis(2000)
	// A dead PID must be gone once the agent shows a worker that began staleMargin
	// after its end, which proves that the agent has looked again, or else after slowestAgent.
	staleMargin  = record.Millis(3000)
	slowestAgent = record.Millis(120_000)
	// agentDutySlack is in points of percent. It is wider than NVML's, as an agent gives few, short readings.
	agentDutySlack = 15
)

const blameAgent = "If driver-check passes on this node, the fault is the agent's: send this report to its maintainers."

// agentAccuracy compares an agent's per-process figures with the workers. It does
// so when a phase's workers are first told to stop, as the agent has then had the longest to catch up.
type agentAccuracy struct {
	run       *state.Run
	reporters []*reporter
	workers   workerTable
}

// reporter is an agent that publishes per-process figures.
type reporter struct {
	evidence
	agent *state.Agent
	// pids is nil for an agent that can only give host PIDs.
	pids *state.PIDSource

	memory map[*state.Worker]float64 // the latest, in bytes
	// memoryAt is when it last gave memory figures.
	memoryAt record.Millis
	// snapshots is set if those are of all the processes that it knows, and not only new lines of a log.
	snapshots   bool
	utilization map[*state.Worker]average // since the worker settled
	// couldForget is set once it has had time to drop a dead PID.
	couldForget bool

	givesMemory, givesUtilization bool
	// These count the phases in which its memory and its utilization could be judged.
	memoryPhases, utilizationPhases int
	// blankPhases counts those in which it gave no worker's memory.
	blankPhases int
}

func newAgentAccuracy(run *state.Run) check {
	c := &agentAccuracy{run: run}
	for _, agent := range run.Agents() {
		if !agent.Described().Accuracy {
			continue
		}
		r := &reporter{agent: agent, memory: map[*state.Worker]float64{}, utilization: map[*state.Worker]average{}}
		if agent.Described().Inside {
			r.pids = &state.PIDSource{}
		}
		c.reporters = append(c.reporters, r)
	}
	return c
}

func (c *agentAccuracy) observe(row *record.Row, _ *state.Poll) {
	switch {
	case row.Figures != nil:
		for _, r := range c.reporters {
			if r.agent == c.run.Agent(row.Figures.Agent) {
				c.addFigures(r, row.Figures)
			}
		}
	case row.Worker != nil && row.Worker.State == record.Stopping:
		peers := c.settledPeers(c.run.Worker(row.Worker.ID))
		if len(peers) == 0 {
			return
		}
		for _, r := range c.reporters {
			c.judgeMemory(r, peers)
			c.judgeUtilization(r, peers)
		}
	}
}

// settledPeers gives the phase's steady workers on a stopping worker's GPU. It gives
// none unless that is the first to stop, and agents have had time to see them all.
func (c *agentAccuracy) settledPeers(stopping *state.Worker) []*state.Worker {
	if stopping == nil || stopping.Row().Churn || c.run.Stage().Cap > 0 {
		return nil
	}
	var peers []*state.Worker
	for _, w := range c.run.Workers() {
		if w.Row().GPU != stopping.Row().GPU || w.Row().Churn || w.StartedAt() < c.run.StageStart() {
			continue
		}
		stoppedEarlier := w != stopping && w.StoppingAt() > 0
		settled := w.ReadyAt() != 0 && w.ReadyAt()+agentLag <= c.run.Now()
		if stoppedEarlier || w.Failed() || !settled {
			return nil
		}
		peers = append(peers, w)
	}
	return peers
}

func (c *agentAccuracy) addFigures(r *reporter, figures *record.Figures) {
	now := c.run.Now()
	r.beginFigures(now, figures)
	var longestDead *state.Worker
	var newestStart record.Millis
	for _, figure := range figures.Values {
		who := c.run.Identify(figure.PID, r.pids, now)
		w := who.Worker
		if w == nil || math.IsNaN(figure.Value) {
			continue
		}
		newestStart = max(newestStart, w.StartedAt())
		if !who.Dead {
			r.addFigure(now, w, figures, figure.Value)
		} else if longestDead == nil || w.EndedAt() < longestDead.EndedAt() {
			longestDead = w
		}
	}

	overdue := func(w *state.Worker) bool {
		if w == nil || !figures.Whole {
			return false
		}
		return newestStart >= w.EndedAt()+staleMargin || now >= w.EndedAt()+slowestAgent
	}
	if overdue(c.run.OldestEndedWorker()) {
		r.couldForget = true
	}
	if overdue(longestDead) {
		sentence := fmt.Sprintf("%s still exports PID %d, %s after that worker ended.",
			r.agent.Name(), longestDead.Row().PID, duration(now-longestDead.EndedAt()))
		r.fail("stale", sentence, blameAgent)
	}
}

// beginFigures drops what the new figures replace, and what is of workers that have ended.
func (r *reporter) beginFigures(now record.Millis, figures *record.Figures) {
	maps.DeleteFunc(r.utilization, func(w *state.Worker, _ average) bool { return w.Ended() })
	if figures.Utilization {
		r.givesUtilization = true
		return
	}
	r.givesMemory = true
	r.snapshots = figures.Whole
	r.memoryAt = now
	maps.DeleteFunc(r.memory, func(w *state.Worker, _ float64) bool { return figures.Whole || w.Ended() })
}

func (r *reporter) addFigure(now record.Millis, w *state.Worker, figures *record.Figures, value float64) {
	if figures.Whole && w.ReadyAt() == 0 {
		return // it is still taking its memory
	}
	// Sums of larger values would overflow, and JSON has no infinity.
	value = max(-math.MaxUint64, min(value, math.MaxUint64))
	if !figures.Utilization {
		r.memory[w] = value
	} else if w.Steady(now, now, agentLag) {
		readings := r.utilization[w]
		readings.add(value)
		r.utilization[w] = readings
	}
}

func (c *agentAccuracy) judgeMemory(r *reporter, peers []*state.Worker) {
	name := r.agent.Name()
	var figures memoryFigures
	var unreported []*state.Worker
	for _, w := range peers {
		bytes, reported := r.memory[w]
		if !reported {
			unreported = append(unreported, w)
			continue
		}
		figures = append(figures, memoryFigure{worker: w, reported: bytes})
		c.workers.setMemory(workerKey{w, name}, c.run.Now(), bytes)
	}
	for _, w := range unreported {
		if r.shouldHaveSeen(w, figures) {
			sentence := fmt.Sprintf("%s exports other workers but not PID %d, which has held %s for %s.",
				name, w.Row().PID, words.Bytes(w.Row().Bytes), duration(c.run.Now()-w.ReadyAt()))
			r.fail("missing", sentence, blameAgent)
		}
	}
	if fault := figures.fault(); fault != noMemoryFault {
		r.fail("memory", fmt.Sprintf("%s %s.", name, figures.describe(fault)), blameAgent)
	}
	if figures.sizesDiffer() {
		r.memoryPhases++
	} else if len(figures) == 0 {
		r.blankPhases++
	}
}

// shouldHaveSeen allows for an agent that looks seldom. It must show a worker only
// once it shows a later one of the same container, or has had long enough.
func (r *reporter) shouldHaveSeen(w *state.Worker, figures memoryFigures) bool {
	hadLongEnough := r.memoryAt >= w.ReadyAt()+2*agentLag
	return r.snapshots && slices.ContainsFunc(figures, func(f memoryFigure) bool {
		sameContainer := f.worker.Row().Container == w.Row().Container
		return sameContainer && (hadLongEnough || f.worker.StartedAt() >= w.ReadyAt())
	})
}

// judgeUtilization needs one worker to be the only busy process on its GPU.
func (c *agentAccuracy) judgeUtilization(r *reporter, peers []*state.Worker) {
	busy := slices.DeleteFunc(slices.Clone(peers), func(w *state.Worker) bool { return w.Row().Duty == 0 })
	stage := c.run.Stage()
	if len(busy) != 1 || stage.Churn || stage.Job || c.run.TenantBusySince(busy[0].Row().GPU, c.run.StageStart()) {
		return
	}
	for _, w := range peers {
		readings := r.utilization[w]
		if readings.count < confirmingPolls {
			continue
		}
		reported := readings.mean()
		c.workers.setUtilization(workerKey{w, r.agent.Name()}, c.run.Now(), reported, false)
		least, most := measuredDuty(w, record.Worker{}, w.Row())
		if reported < least-agentDutySlack || reported > most+agentDutySlack {
			const format = "%s gives PID %d a utilization of %.0f%%, while it kept the GPU busy %.0f%% of the time " +
				"and no other process was busy beside it."
			r.fail("utilization", fmt.Sprintf(format, r.agent.Name(), w.Row().PID, reported, least), blameAgent)
		}
		if w.Row().Duty > 0 {
			r.utilizationPhases++
		}
	}
}

func (c *agentAccuracy) report() report {
	var findings []result.Finding
	for _, r := range c.reporters {
		findings = append(findings, r.conclude())
	}
	if len(findings) == 0 {
		noFigures := reason{"no agent says where its per-process figures are", "Give an agent the accuracy key."}
		findings = append(findings, notJudged(catalog.AgentAccuracyCheck, wholeRun, noFigures))
	}
	return report{findings: findings, workers: c.workers}
}

func (r *reporter) conclude() result.Finding {
	const next = "Check the metric, label or pattern against the agent's output; " +
		"give phases of 5 seconds or more, with workers of different sizes of which one is busy."
	name := r.agent.Name()
	switch {
	case r.givesMemory && r.memoryPhases == 0:
		r.blocker = reason{name + " never gave the memory of two workers of different sizes at once", next}
	case r.givesMemory && r.blankPhases > r.memoryPhases:
		r.blocker = reason{
			fmt.Sprintf("%s gave no worker's memory in %s, and could be judged in only %d",
				name, words.Count(r.blankPhases, "phase"), r.memoryPhases),
			"See whether it stopped updating its figures; if it is only slow, give longer phases.",
		}
	case r.givesUtilization && r.utilizationPhases == 0:
		r.blocker = reason{name + " never gave the utilization of a worker that was busy alone", next}
	}

	// One phase is enough evidence, so it counts as that many polls.
	phases := r.memoryPhases + r.utilizationPhases
	r.judged = confirmingPolls * phases
	noneFound := reason{"no per-process figure of " + name + " was found", next}
	f := r.finding(catalog.AgentAccuracyCheck, name, r.describePass(), noneFound)
	f.Samples = phases
	if readError := r.agent.Status().ReadError; f.Verdict == result.Inconclusive && readError != "" {
		f.Details = append(f.Details, words.Sentence(readError))
	}
	return f
}

func (r *reporter) describePass() string {
	var matched []string
	if r.memoryPhases > 0 {
		phases := words.Count(r.memoryPhases, "phase")
		matched = append(matched, "memory figures matched the workers' allocations in "+phases)
	}
	if r.utilizationPhases > 0 {
		phases := words.Count(r.utilizationPhases, "phase")
		matched = append(matched, "utilization matched a lone worker's duty in "+phases)
	}
	summary := fmt.Sprintf("%s's %s", r.agent.Name(), words.List(matched, "and its"))
	if r.couldForget {
		summary += "; it kept no dead PID"
	}
	return summary + "."
}
