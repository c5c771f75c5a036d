package checks

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

const (
	// agentLag is how long an agent may take to catch up with a worker.
	agentLag = record.Millis(2000)
	// A dead PID must be gone once the agent shows a worker that began this long
	// after it, which proves that the agent has looked again, or else after slowestAgent.
	staleMargin  = record.Millis(3000)
	slowestAgent = record.Millis(120_000)
	// agentDutySlack is wider than NVML's, as an agent gives few, short readings.
	agentDutySlack = 15
)

// agentAccuracy judges an agent's figures at the moment that a phase's workers
// are first told to stop, when the agent has had the longest to catch up.
type agentAccuracy struct {
	*knowledge
	reporters map[*agent]*reporter
}

type reporter struct {
	evidence
	memory map[*worker]float64  // the latest
	busy   map[*worker]readings // since it settled
	pids   *habit               // nil for an agent that can only give host PIDs
	looked record.Millis        // when it last gave memory figures
	forgot bool                 // it had the time to drop a dead PID, and did
	whole  bool                 // its figures are snapshots of all that it knows

	givesMemory, givesUtilization bool
	sized, timed                  int // phases judged
	blank                         int // phases of which it gave no worker's memory
}

func newAgentAccuracy(k *knowledge) check {
	c := &agentAccuracy{knowledge: k, reporters: map[*agent]*reporter{}}
	for _, a := range k.watched {
		if a.Accuracy {
			c.reporters[a] = &reporter{memory: map[*worker]float64{}, busy: map[*worker]readings{}}
			if a.Inside {
				c.reporters[a].pids = &habit{}
			}
		}
	}
	return c
}

func (c *agentAccuracy) observe(row *record.Row, _ *view) {
	if f := row.Figures; f != nil && c.reporters[c.agent(f.Agent)] != nil {
		c.takeFigures(c.agent(f.Agent), f)
	}
	if step := row.Worker; step != nil && step.State == record.Stopping {
		w := c.workerByID[step.ID]
		if w == nil || w.Churn || c.stage.Cap > 0 {
			return
		}
		peers := slices.DeleteFunc(slices.Clone(c.present), func(p *worker) bool { return p.GPU != w.GPU || p.Churn || p.started < c.began })
		if !slices.ContainsFunc(peers, func(p *worker) bool {
			return p != w && p.stopping > 0 || p.died() || p.ready == 0 || p.ready+agentLag > c.now
		}) {
			c.judge(peers)
		}
	}
}

func (c *agentAccuracy) judge(peers []*worker) {
	for _, a := range c.watched {
		if r := c.reporters[a]; r != nil {
			c.judgeMemory(a, r, peers)
			c.judgeUtilization(a, r, peers)
		}
	}
}

func (c *agentAccuracy) takeFigures(a *agent, figures *record.Figures) {
	r := c.reporters[a]
	maps.DeleteFunc(r.busy, func(w *worker, _ readings) bool { return w.ended > 0 })
	if figures.Utilization {
		r.givesUtilization = true
	} else {
		r.givesMemory, r.whole, r.looked = true, figures.Whole, c.now
		maps.DeleteFunc(r.memory, func(w *worker, _ float64) bool { return figures.Whole || w.ended > 0 })
	}
	var oldest *worker
	var newest record.Millis
	for _, f := range figures.Values {
		who := c.identify(f.PID, r.pids, c.now)
		w := who.worker
		if w == nil || math.IsNaN(f.Value) {
			continue
		}
		// Sums of wilder values would overflow, and JSON has no infinity.
		f.Value = max(-math.MaxUint64, min(f.Value, math.MaxUint64))
		newest = max(newest, w.started)
		switch {
		case who.dead:
			if oldest == nil || w.ended < oldest.ended {
				oldest = w
			}
		case figures.Whole && w.ready == 0: // it is still taking its memory
		case !figures.Utilization:
			r.memory[w] = f.Value
		case w.steady(c.now, c.now, agentLag):
			r.busy[w] = readings{r.busy[w].sum + f.Value, r.busy[w].count + 1}
		}
	}
	overdue := func(w *worker) bool {
		return figures.Whole && (newest >= w.ended+staleMargin || c.now >= w.ended+slowestAgent)
	}
	r.forgot = r.forgot || len(c.dead) > 0 && overdue(c.dead[0])
	if oldest != nil && overdue(oldest) {
		r.fail("stale", fmt.Sprintf("%s still exports PID %d, %s after that worker ended.", a.Name, oldest.PID, words.Seconds((c.now-oldest.ended).Seconds())), c.blameAgent())
	}
}

func (c *agentAccuracy) blameAgent() string {
	return "If driver-check passes on this node, the fault is the agent's: send this report to its maintainers."
}

func (c *agentAccuracy) judgeMemory(a *agent, r *reporter, peers []*worker) {
	var figures []figure
	for _, w := range peers {
		if reported, ok := r.memory[w]; ok {
			figures = append(figures, figure{w, reported})
			c.compare(w, a.Name).ReportedBytes = &reported
		}
	}
	for _, w := range peers {
		// An agent that looks seldom may not have seen a worker yet, unless it
		// has seen a later one or has had long enough.
		_, reported := r.memory[w]
		if !reported && r.whole && slices.ContainsFunc(figures, func(f figure) bool {
			return f.Container == w.Container && (f.started >= w.ready || r.looked >= w.ready+2*agentLag)
		}) {
			r.fail("missing", fmt.Sprintf("%s exports other workers but not PID %d, which has held %s for %s.", a.Name, w.PID, words.Bytes(w.Bytes), words.Seconds((c.now-w.ready).Seconds())), c.blameAgent())
		}
	}
	if fault := diagnose(figures); fault != "" {
		r.fail("memory", fmt.Sprintf("%s %s.", a.Name, describeFault(fault, figures)), c.blameAgent())
	}
	if len(figures) > 1 && varied(figures) {
		r.sized++
	} else if len(figures) == 0 && len(peers) > 0 {
		r.blank++
	}
}

func (c *agentAccuracy) judgeUtilization(a *agent, r *reporter, peers []*worker) {
	busy := slices.DeleteFunc(slices.Clone(peers), func(w *worker) bool { return w.Duty == 0 })
	if len(busy) != 1 || c.stage.Churn || c.stage.Job || c.strangerBusy[busy[0].GPU] >= c.began {
		return
	}
	for _, w := range peers {
		given := r.busy[w]
		if given.count < persistent {
			continue
		}
		mean := given.mean()
		c.compare(w, a.Name).Utilization = &mean
		least, most := (&share{worker: w, last: w.Worker}).duty()
		if mean < least-agentDutySlack || mean > most+agentDutySlack {
			r.fail("utilization", fmt.Sprintf("%s gives PID %d a utilization of %.0f%%, while it kept the GPU busy %.0f%% of the time and no other process was busy beside it.", a.Name, w.PID, mean, least), c.blameAgent())
		}
		if w.Duty > 0 {
			r.timed++
		}
	}
}

func (c *agentAccuracy) findings() []result.Finding {
	var findings []result.Finding
	for _, a := range c.watched {
		if r := c.reporters[a]; r != nil {
			findings = append(findings, r.conclude(a))
		}
	}
	if len(findings) == 0 {
		return []result.Finding{{
			Check: catalog.AgentAccuracyCheck, Subject: "run", Verdict: result.Inconclusive,
			Summary: "Not judged: no agent says where its per-process figures are.", Next: "Give an agent the accuracy key.",
		}}
	}
	return findings
}

func (r *reporter) conclude(a *agent) result.Finding {
	var held []string
	if r.sized > 0 {
		held = append(held, "memory figures matched the workers' allocations in "+words.Count(r.sized, "phase"))
	}
	if r.timed > 0 {
		held = append(held, "utilization matched a lone worker's duty in "+words.Count(r.timed, "phase"))
	}
	const next = "Check the metric, label or pattern against the agent's output; give phases of 5 seconds or more, with workers of different sizes of which one is busy."
	switch {
	case r.givesMemory && r.sized == 0:
		r.obstacle = problem{a.Name + " never gave the memory of two workers of different sizes at once", next}
	case r.givesMemory && r.blank > r.sized:
		r.obstacle = problem{fmt.Sprintf("%s gave no worker's memory in %s, and could be judged in only %d", a.Name, words.Count(r.blank, "phase"), r.sized), "See whether it stopped updating its figures; if it is only slow, give longer phases."}
	case r.givesUtilization && r.timed == 0:
		r.obstacle = problem{a.Name + " never gave the utilization of a worker that was busy alone", next}
	}
	r.judged = persistent * (r.sized + r.timed)
	passed := fmt.Sprintf("%s's %s", a.Name, words.List(held, "and its"))
	if r.forgot {
		passed += "; it kept no dead PID"
	}
	f := r.finding(catalog.AgentAccuracyCheck, a.Name, passed+".", problem{"no per-process figure of " + a.Name + " was found", next})
	if f.Samples = r.sized + r.timed; f.Verdict == result.Inconclusive && a.unreadable != "" {
		f.Details = append(f.Details, words.Sentence(a.unreadable))
	}
	return f
}
