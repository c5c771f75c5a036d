package checks

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/series"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

const (
	// largestContext is a little over what a bare CUDA context takes on the largest cards: 518 MiB on an H200.
	largestContext = 560 * catalog.MiB
	// unifiedMemoryDevice is mapped by a process that has a CUDA context. NVML alone only opens it.
	unifiedMemoryDevice = "/dev/nvidia-uvm"
	// contextDescriptors is how often a process with a context has that device open, at least. NVML has it twice.
	contextDescriptors = 3
)

// gpuMemory judges the GPU memory of each agent's processes, as the host's NVML lists it.
type gpuMemory struct {
	rounds gpuRounds
	// hasContext has the agents that were seen with a CUDA context, whatever NVML listed.
	hasContext map[*state.Agent]bool
}

func newGPUMetrics(run *state.Run) []derivedMetric {
	return []derivedMetric{&gpuMemory{rounds: newGPURounds(run), hasContext: map[*state.Agent]bool{}}}
}

func (g *gpuMemory) observe(row *record.Row, poll *state.Poll) {
	g.rounds.observe(row, poll)
	if row.Detail != nil && showsContext(row.Detail) {
		g.hasContext[g.rounds.run.Agent(row.Detail.Agent)] = true
	}
}

// showsContext goes by the descriptors only if the mappings could not be read, as those of a large process are not.
// They say less: a tree of several monitors has the device open as often as one context does.
func showsContext(detail *record.Detail) bool {
	if len(detail.Mappings) > 0 {
		return slices.ContainsFunc(detail.Mappings, func(share record.Share) bool {
			return share.Name == "mappings of "+unifiedMemoryDevice
		})
	}
	return slices.ContainsFunc(detail.Descriptors, func(share record.Share) bool {
		return share.Name == unifiedMemoryDevice && share.Amount >= contextDescriptors
	})
}

func (g *gpuMemory) report(c *leakCheck, agent *state.Agent) {
	g.rounds.endRound()
	usage := g.rounds.usage[agent]
	if usage == nil && !g.hasContext[agent] {
		return
	}
	c.addFinding(agent.Name(), catalog.GPUMemory, func() result.Finding {
		switch {
		case usage == nil:
			return gpuMemoryUnread(agent, g.whyUnlisted(c.run))
		case usage.total.Samples().Count() == 0:
			return gpuMemoryUnread(agent, reason{usage.whyMissing, useHostOrNewDriver})
		}
		return usage.judge(c, agent)
	})
}

const useHostOrNewDriver = "Run gpusoak in the host's PID namespace, or on a driver from 570.86.15 on."

// whyUnlisted says why NVML never listed an agent that has a CUDA context.
func (g *gpuMemory) whyUnlisted(run *state.Run) reason {
	switch {
	case run.PollGaps(record.Host).Samples == 0:
		return reason{
			"NVML was never read",
			"Run gpusoak where nvidia-smi works, or point --driver-root at the driver.",
		}
	case g.rounds.listError != "":
		return reason{
			"NVML's list of processes failed (" + g.rounds.listError + ")",
			"See whether nvidia-smi lists the agent for the same user.",
		}
	case run.Header().Nested:
		return reason{"gpusoak ran in a container, where none of NVML's PIDs was the agent's", useHostOrNewDriver}
	}
	return reason{
		"NVML listed none of its processes",
		"See that it uses a GPU of this run, and that nvidia-smi lists it by its own PID.",
	}
}

// gpuMemoryUnread is the finding on an agent that uses the GPU, and whose memory there is unknown.
func gpuMemoryUnread(agent *state.Agent, r reason) result.Finding {
	summary := fmt.Sprintf("%s uses CUDA, and its GPU memory was not judged: %s.", agent.Name(), r.why)
	f := inconclusive(catalog.LeakCheck, agent.Name(), summary, r.next)
	f.Metric = result.GPUMemory
	f.Unit = result.Unit(catalog.Bytes)
	return f
}

func (u *gpuUsage) judge(c *leakCheck, agent *state.Agent) result.Finding {
	subject := u.total.Of(agent.Subject)
	judged := c.newCase(agent.Name(), subject, catalog.GPUMemory)
	if !u.partPages {
		judged.Quantum = gpuPage
	}
	_, all := u.total.Samples().Since(0)
	judged.WarmUpRises = series.Rises(all[:len(all)-len(judged.Values)])
	judged.Budget = budgetOfActions(agent.Described().Budget)
	c.sight.countSeenEvents(agent, &judged)
	f, chart := c.judgeAndChart(judged, subject)
	chart.Parts = u.history.parts(chart)
	c.addChart(chart)

	// GPU memory that grew and may be leaking holds back a pass, as an agent's other memory does.
	f.Advisory = f.Verdict != result.Inconclusive || !grewLate(judged.Values)
	withholdPass(&f, pollsMissing(c.run, record.Host))
	withholdPass(&f, u.tooFewSamples())
	withholdPass(&f, treeUnseen(agent))
	c.sight.review(agent, &f)

	if f.Verdict == result.Fail && chart.Fit != nil {
		where := u.history.describeGrowth(chart.Fit.From, chart.Fit.To, c.run.Header().Node.GPUs)
		f.Details = append(where, f.Details...)
	}
	if f.Verdict == result.Inconclusive && u.whyMissing != "" {
		f.Details = append(f.Details, "Samples are missing: "+u.whyMissing+".")
	}
	if f.Verdict != result.Fail {
		f.Notes = append(f.Notes, u.describeBareContexts(judged.Values)...)
	}
	return f
}

// budgetOfActions leaves out the budgets by time, process and scrape, which are for the host's memory.
func budgetOfActions(budget catalog.Budget) catalog.Budget {
	perEvent := maps.Clone(budget.PerEvent)
	maps.DeleteFunc(perEvent, func(trigger catalog.TriggerName, _ float64) bool { return trigger.IsBuiltIn() })
	return catalog.Budget{PerEvent: perEvent}
}

// tooFewSamples gives a reason if a serious share of the rounds gave no sample.
func (u *gpuUsage) tooFewSamples() reason {
	rounds := u.missed + u.total.Samples().Count()
	if float64(u.missed) <= state.SeriousShare*float64(rounds) {
		return reason{}
	}
	return reason{
		fmt.Sprintf("its GPU memory is unknown in %d of %d polls", u.missed, rounds),
		"See whether nvidia-smi gives the agent's memory.",
	}
}

// grewLate reports whether a series ends above all of its first half.
func grewLate(values []float64) bool {
	half := len(values) / 2
	return half > 0 && values[len(values)-1] > slices.Max(values[:half])
}

// describeBareContexts gives a note if the agent seems to hold CUDA contexts and to do nothing with them.
func (u *gpuUsage) describeBareContexts(values []float64) []string {
	holdings := u.history.changes[len(u.history.changes)-1].holdings
	large := func(h gpuHolding) bool { return h.bytes > largestContext }
	if u.busy || len(holdings) == 0 || len(values) == 0 || slices.ContainsFunc(holdings, large) {
		return nil
	}
	late := values[len(values)/2:]
	if slices.Min(late) != slices.Max(late) {
		return nil
	}
	contexts := "a CUDA context can take by itself"
	if len(holdings) > 1 {
		contexts = fmt.Sprintf("its %d CUDA contexts can take by themselves", len(holdings))
	}
	const format = "It holds %s of GPU memory, no more than %s; " +
		"a monitor needs none to call NVML, and jobs cannot use that memory."
	return []string{fmt.Sprintf(format, words.Bytes(late[0]), contexts)}
}
