package checks

import (
	"fmt"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

func init() { register(catalog.AgentLimitCheck, newAgentLimit) }

// A limit that the kernel enforces is never exceeded, and seldom met exactly.
const (
	// enforcedShare is how much of a limit of memory counts as all of it. The rest is too little to allocate from.
	enforcedShare = 0.95
	// descriptorShare leaves one or two of the usual 256 to 1024, which a program opens and closes again.
	descriptorShare = 0.99
)

// agentLimit fails an agent that is at or over a limit. There its level is flat, however badly it leaks.
type agentLimit struct {
	run    *state.Run
	agents map[*state.Agent]*limitHistory
}

type limitHistory struct {
	// reached has a sentence on the first time that each resource ran out.
	reached map[record.Resource]string
	// lastSize is the address space of the process that last had a row of it.
	lastSize record.Ceiling
	// stopped says how gpusoak stopped it for its limit, and is empty if it did not.
	stopped string
}

func newAgentLimit(run *state.Run) check {
	c := &agentLimit{run: run, agents: map[*state.Agent]*limitHistory{}}
	for _, agent := range run.Agents() {
		c.agents[agent] = &limitHistory{reached: map[record.Resource]string{}}
	}
	return c
}

func (c *agentLimit) observe(row *record.Row, _ *state.Poll) {
	if row.Is(record.AgentOverLimit) {
		if history := c.agents[c.run.AgentNamed(row.Event.Subject)]; history != nil {
			history.stopped = row.Event.Text
		}
	}
	if row.Ceiling == nil {
		return
	}
	process, agent := c.run.Process(row.Ceiling.ID)
	history := c.agents[agent]
	isOfMemory := row.Ceiling.Resource != record.OpenFiles && row.Ceiling.Resource != record.Tasks
	if history == nil || isOfMemory && agent.Described().Trace || history.reached[row.Ceiling.Resource] != "" {
		return
	}
	if what := history.describeCeiling(row.Ceiling, &process, agent); what != "" {
		name := nameProcess(process.PID, process.Command)
		history.reached[row.Ceiling.Resource] = fmt.Sprintf("After %s, %s %s.", duration(row.T), name, what)
	}
}

// describeCeiling completes "the process ...", or is empty if that has not reached the limit.
func (h *limitHistory) describeCeiling(ceiling *record.Ceiling, process *state.Process, agent *state.Agent) string {
	used := ceiling.Used
	limit := ceiling.Limit
	switch ceiling.Resource {
	case record.OpenFiles:
		// A sandbox sets a limit so low that nothing more can be opened.
		const sandboxLimit = 16
		if limit >= sandboxLimit && float64(used+1) >= descriptorShare*float64(limit) {
			return fmt.Sprintf("had %d descriptors open, and may have %d", min(used, limit), limit)
		}
	case record.AddressSpace:
		// One that grows in large blocks is stuck once the next one does not fit.
		nextDoesNotFit := h.lastSize.ID == ceiling.ID && 2*used-h.lastSize.Used > limit && used > limit*9/10
		h.lastSize = *ceiling
		if float64(used) >= enforcedShare*float64(limit) || nextDoesNotFit {
			return fmt.Sprintf("had %s of address space, and may have %s", words.Bytes(used), words.Bytes(limit))
		}
	case record.DataSize:
		if float64(used) >= enforcedShare*float64(limit) {
			return fmt.Sprintf("had %s of data, and may have %s (ulimit -d)", words.Bytes(used), words.Bytes(limit))
		}
	case record.Tasks:
		if float64(used) >= descriptorShare*float64(limit) {
			return fmt.Sprintf("and its %s had %d threads, and may have %d", agent.Enclosure(), used, limit)
		}
	case record.Tmpfs:
		if float64(used) >= enforcedShare*float64(limit) {
			return fmt.Sprintf("had filled %s of a tmpfs of %s", words.Bytes(used), words.Bytes(limit))
		}
	case record.PeakResident:
		if held := used - process.MostFileBytes(); held >= limit {
			const format = "had peaked at %s resident between two samples, over the limit of %s"
			return fmt.Sprintf(format, words.Bytes(held), words.Bytes(limit))
		}
	}
	return ""
}

func (c *agentLimit) report() report {
	var findings []result.Finding
	for _, agent := range c.run.Agents() {
		f, hasEvidence := c.judge(agent)
		f.Check = catalog.AgentLimitCheck
		f.Subject = agent.Name()
		f.Samples = agent.Status().Ticks
		if hasEvidence {
			findings = append(findings, f)
		}
	}
	return report{findings: findings}
}

// judge gives no finding for an agent that was never sampled, or of whose limits an older record says nothing.
func (c *agentLimit) judge(agent *state.Agent) (f result.Finding, hasEvidence bool) {
	history := c.agents[agent]
	status := agent.Status()
	limit, limitName := memoryLimitOf(agent)
	// The memory of a traced agent is in part the tracer's.
	if agent.Described().Trace {
		limit = 0
	}
	var breaches []string
	add := func(sentence string) {
		if sentence != "" {
			breaches = append(breaches, sentence)
		}
	}
	switch {
	case history.stopped != "":
		add(agent.Name() + " " + history.stopped + ".")
	case limit > 0 && reachedMemoryLimit(agent):
		const format = "%s held %s that the kernel cannot reclaim, %s into the run, against %s."
		add(fmt.Sprintf(format, agent.Name(), words.Bytes(status.Held.Peak), duration(status.Held.PeakAt), limitName))
	default:
		add(history.reached[record.PeakResident])
	}
	for _, resource := range []record.Resource{
		record.OpenFiles, record.AddressSpace, record.DataSize, record.Tasks, record.Tmpfs,
	} {
		add(history.reached[resource])
	}
	if len(breaches) > 0 {
		return result.Finding{
			Verdict: result.Fail,
			Summary: breaches[0],
			Details: breaches[1:],
			Next:    "Raise the limit and run it again: if it then grows further, it leaks.",
		}, true
	}

	f = result.Finding{
		Verdict: result.Pass,
		Summary: agent.Name() + " reached none of its limits.",
	}
	if agent.Described().Trace {
		f.Summary = agent.Name() + " reached none of its limits. Those of memory are not judged while it is traced."
	}
	if limit > 0 {
		f.Summary = fmt.Sprintf("%s held at most %s, under %s.", agent.Name(), words.Bytes(status.Held.Peak), limitName)
	}
	withholdPass(&f, treeUnseen(agent))
	return f, status.Ticks > 0 && (limit > 0 || status.Held.Inventoried)
}

// memoryLimitOf gives the tighter of an agent's own limit and its cgroup's, or zero, and a name for it.
func memoryLimitOf(agent *state.Agent) (bytes int64, name string) {
	given := agent.Described().Limit
	cgroup := agent.Status().CgroupLimit
	if given > 0 && (cgroup == 0 || given < cgroup) {
		return given, "its limit of " + words.Bytes(given)
	}
	return cgroup, "its cgroup's limit of " + words.Bytes(cgroup)
}

func reachedMemoryLimit(agent *state.Agent) bool {
	status := agent.Status()
	given := agent.Described().Limit
	atCgroupLimit := status.CgroupLimit > 0 && float64(status.Held.Peak) >= enforcedShare*float64(status.CgroupLimit)
	return atCgroupLimit || given > 0 && status.Held.Peak >= given
}
