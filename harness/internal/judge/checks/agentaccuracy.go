package checks

import (
	"cmp"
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

// agentAccuracy compares figures of processes with the workers, and leaves those of GPUs to deviceAccuracy. It compares
// when a phase's workers are first told to stop, as the agent has then had the longest to catch up.
// A phase with a cap is left out. Utilization is judged only in a phase that has no churn and no job.
type agentAccuracy struct {
	run       *state.Run
	reporters []*reporter
	workers   workerTable
	devices   *deviceAccuracy
	// library is nil unless the run read an injected library's figures.
	library *libraryReporter
}

// reporter is an agent that publishes figures, or one kind of line in a library's output.
type reporter struct {
	evidence
	name string
	// agent and devices are nil for a library.
	agent   *state.Agent
	devices *deviceReporter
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
		r := newReporter(agent.Name())
		r.agent = agent
		if agent.Described().Inside {
			r.pids = &state.PIDSource{}
		}
		c.reporters = append(c.reporters, r)
	}
	c.devices = newDeviceAccuracy(run, c.reporters)
	if name := run.Header().Library; name != "" {
		c.library = &libraryReporter{run: run, name: name}
	}
	return c
}

func newReporter(name string) *reporter {
	return &reporter{name: name, memory: map[*state.Worker]float64{}, utilization: map[*state.Worker]average{}}
}

func (c *agentAccuracy) observe(row *record.Row, poll *state.Poll) {
	c.devices.observe(row, poll)
	switch {
	case row.Figures != nil && row.Figures.Agent == record.Library && c.library != nil:
		c.addLibraryFigures(row.Figures)
	case row.Figures != nil && !row.Figures.OfGPUs:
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
		if c.library != nil {
			c.judgeLibrary(peers)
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
			r.name, longestDead.Row().PID, duration(now-longestDead.EndedAt()))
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
	name := r.name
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
		c.workers.setUtilization(workerKey{w, r.name}, c.run.Now(), reported, false)
		least, most := measuredDuty(w, record.Worker{}, w.Row())
		if reported < least-agentDutySlack || reported > most+agentDutySlack {
			const format = "%s gives PID %d a utilization of %.0f%%, while it kept the GPU busy %.0f%% of the time " +
				"and no other process was busy beside it."
			r.fail("utilization", fmt.Sprintf(format, r.name, w.Row().PID, reported, least), blameAgent)
		}
		if w.Row().Duty > 0 {
			r.utilizationPhases++
		}
	}
}

func (c *agentAccuracy) report() report {
	c.devices.judgeBatch()
	var findings []result.Finding
	for _, r := range c.reporters {
		findings = append(findings, r.conclude())
	}
	if c.library != nil {
		findings = append(findings, c.library.conclude())
	}
	if len(findings) == 0 {
		noFigures := reason{"no agent says where its figures are", "Give an agent the accuracy key."}
		findings = append(findings, notJudged(catalog.AgentAccuracyCheck, wholeRun, noFigures))
	}
	return report{findings: findings, workers: c.workers}
}

const checkProcessFigures = "Check the metric, label or pattern against the agent's output; " +
	"give phases of 5 seconds or more, with workers of different sizes of which one is busy."

// whyUnsettled gives a reason unless each of its figures of processes could be judged.
func (r *reporter) whyUnsettled() reason {
	const next = checkProcessFigures
	name := r.name
	switch {
	case r.givesMemory && r.memoryPhases == 0:
		return reason{name + " never gave the memory of two workers of different sizes at once", next}
	case r.givesMemory && r.blankPhases > r.memoryPhases:
		return reason{
			fmt.Sprintf("%s gave no worker's memory in %s, and could be judged in only %d",
				name, words.Count(r.blankPhases, "phase"), r.memoryPhases),
			"See whether it stopped updating its figures; if it is only slow, give longer phases.",
		}
	case r.givesUtilization && r.utilizationPhases == 0:
		return reason{name + " never gave the utilization of a worker that was busy alone", next}
	}
	return reason{}
}

func (r *reporter) conclude() result.Finding {
	r.blocker = cmp.Or(r.whyUnsettled(), r.devices.whyUnsettled())
	// One phase or level is enough evidence, so it counts as that many polls.
	samples := r.memoryPhases + r.utilizationPhases + r.devices.seenLevels()
	r.judged = confirmingPolls * samples
	noneFound := reason{"no per-process figure of " + r.name + " was found", checkProcessFigures}
	if r.agent.Described().OnlyGPUs {
		noneFound = reason{
			"no figure of " + r.name + " was read",
			"Check that its page answers, or its pattern matches.",
		}
	}
	summary := fmt.Sprintf("%s's %s", r.name, words.List(append(r.matched(), r.devices.describePass()...), "and its"))
	if r.couldForget {
		summary += "; it kept no dead PID"
	}
	f := r.finding(catalog.AgentAccuracyCheck, r.name, summary+".", noneFound)
	f.Samples = samples
	f.Details = append(f.Details, r.devices.details()...)
	if f.Verdict == result.Pass {
		f.Notes = r.devices.notes()
	}
	if readError := r.agent.Status().ReadError; f.Verdict == result.Inconclusive && readError != "" {
		f.Details = append(f.Details, words.Sentence(readError))
	}
	return f
}

// matched gives a clause for each of its figures of processes that was judged.
func (r *reporter) matched() (matched []string) {
	if r.memoryPhases > 0 {
		phases := words.Count(r.memoryPhases, "phase")
		matched = append(matched, "memory figures matched the workers' allocations in "+phases)
	}
	if r.utilizationPhases > 0 {
		phases := words.Count(r.utilizationPhases, "phase")
		matched = append(matched, "utilization matched a lone worker's duty in "+phases)
	}
	return matched
}
