package checks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/leak"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

// mainShare of a rise is enough to put all of it down to one part.
const mainShare = 0.75

// judgeMemory judges the memory that an agent holds and the kernel cannot
// reclaim. Its resident memory is still the level that is given and charted.
func (c *leakCheck) judgeMemory(agent *state.Agent) result.Finding {
	judged := c.newMemoryCase(agent)
	f, chart := c.judgeAndChart(judged, &agent.Subject)
	addHeldLine(&chart, agent)
	c.allowForLag(agent, judged, &f)
	if c.reviewEndedLives(agent, judged, &f) {
		chart.Fit = nil
		chart.Events = nil
	}
	c.addChart(chart)
	c.chartWorkingSet(agent)
	if f.Verdict == result.Fail {
		f.Details = append(f.Details, warnOfJavaGarbage(agent, judged.Series)...)
		return f
	}
	withholdPass(&f, c.scratchGrew(agent))
	withholdPass(&f, c.oldCgroupGrew(agent))
	f.Notes = slices.Concat(f.Notes, c.explainResidentRise(agent), c.explainWorkingSet(agent))
	if why := agent.Status().Held.ReadError; why != "" {
		f.Notes = append(f.Notes, "Not all that it holds was seen, as "+why+". Run gpusoak as root or as its user.")
	}
	return f
}

func (c *leakCheck) newMemoryCase(agent *state.Agent) leak.Case {
	judged := c.newCase(agent.Name(), &agent.Subject, record.HeldMemory)
	judged.Metric = catalog.Memory
	c.sight.countSeenEvents(agent, &judged)
	if resident := c.run.Series(&agent.Subject, catalog.Memory); len(resident.Values) > 0 {
		judged.Level = fit.Points{T: resident.Hours, Y: resident.Values}.Level()
	}

	described := agent.Described()
	judged.Budget = described.Budget
	judged.Limit = float64(described.Limit)
	judged.LimitFrom = leak.Given
	if described.Limit == 0 {
		judged.Limit = float64(agent.Status().CgroupLimit)
		judged.LimitFrom = leak.Cgroup
	}

	// Metric series that leak by a trigger take memory by that trigger too.
	seriesFinding, _ := c.detect(c.newAgentCase(agent, catalog.SeriesCount))
	if seriesFinding.Trigger != nil {
		judged.Retains = catalog.TriggerName(seriesFinding.Trigger.Name)
	}

	since := c.settled()
	excuse := cmp.Or(
		mayBeGarbage(agent, c.run.WarmUpEnd().Hours()),
		mayBeSettlingHeap(c.run, agent, judged.Series),
		mayBeRegrowth(judged.Series),
		mayBeCountedTwice(agent, since),
		mayBeKernelCaches(agent, since),
	)
	judged.Excuse = excuse.why
	judged.Remedy = excuse.next
	return judged
}

// allowForLag widens the bounds of a pass that rests on a count of resident memory
// which lags, or withholds the pass if that count could hide much.
func (c *leakCheck) allowForLag(agent *state.Agent, judged leak.Case, f *result.Finding) {
	// A lag is tolerated up to the larger of these. The first is that of a node with 16 CPUs.
	const (
		leastLag = 2 * catalog.MiB
		lagShare = 0.1
	)
	if f.Verdict != result.Pass || !agent.Status().Held.Lagging {
		return
	}
	header := c.run.Header()
	lag := float64(header.RSSStep) * float64(header.Node.CPUs)
	const format = "this kernel's count of resident memory can lag by %s, and exact figures could not be read"
	why := fmt.Sprintf(format, words.Bytes(lag))
	if lag > max(leastLag, lagShare*f.Level) {
		withhold(f, reason{why, "Run gpusoak as root or as its user."})
		return
	}
	judged.Quantum = lag
	*f, _ = c.detect(judged)
	f.Details = append(f.Details, "The bounds are wider, as "+why+".")
}

// settled is the hour from which rises are measured. Before it a program may still be loading.
func (c *leakCheck) settled() float64 {
	return max(c.run.WarmUpEnd(), c.run.Now()/startParts).Hours()
}

// explainsRise reports whether a part makes up the rise in an agent's held memory since an hour.
func explainsRise(agent *state.Agent, part state.MemoryPart, since float64) bool {
	rise := agent.Part(part).Rise(since)
	return rise > 0 && rise >= mainShare*agent.Samples(record.HeldMemory).Rise(since)
}

// mayBeCountedTwice gives a reason if the growth may be only more processes touching the same shared pages.
func mayBeCountedTwice(agent *state.Agent, since float64) reason {
	if !agent.Status().Held.SharedTwice || !explainsRise(agent, state.SharedMemory, since) {
		return reason{}
	}
	return reason{
		"the rise is in shared memory, and the record does not say which of those pages are counted more than once",
		"Run it again as root or as its user. That takes Linux 5.3, and processes of under 2 GiB each.",
	}
}

// mayBeKernelCaches gives a reason if the growth may be the kernel's caches of
// names and inodes, which cgroup v1 counts as a container's kernel memory.
func mayBeKernelCaches(agent *state.Agent, since float64) reason {
	cachesRose := agent.Part(state.NodeCaches).Rise(since) >= mainShare*agent.Part(state.KernelMemory).Rise(since)
	if !cachesRose || !explainsRise(agent, state.KernelMemory, since) {
		return reason{}
	}
	return reason{
		"the rise is in its " + agent.Enclosure() + "'s kernel memory, from which cgroup v1 cannot leave out caches, " +
			"and the node's caches rose as much",
		"Run it on a quiet node, or on one with cgroup v2.",
	}
}

// grewLikeLeak judges a series that explains the agent's memory as that would be.
func (c *leakCheck) grewLikeLeak(agent *state.Agent, samples *state.Samples) (perHour float64, grew bool) {
	since := c.settled()
	if samples.Rise(since) < catalog.Memory.Describe().Margins.Leak {
		return 0, false
	}
	judged := leak.Case{}
	judged.Subject = agent.Name()
	judged.Metric = catalog.Memory
	judged.Hours, judged.Values = samples.Since(since)
	f, _ := c.detect(judged)
	if f.Verdict != result.Fail {
		return 0, false
	}
	return f.PerHour.Value, true
}

// scratchGrew gives a reason if tmpfs fills up with files that may be the agent's.
func (c *leakCheck) scratchGrew(agent *state.Agent) reason {
	perHour, grew := c.grewLikeLeak(agent, agent.Part(state.Scratch))
	if !grew {
		return reason{}
	}
	return reason{
		fmt.Sprintf("files in tmpfs, such as /dev/shm, grow by %s/h and may be its own", words.Bytes(perHour)),
		"Run gpusoak as root, which lets it see whose they are.",
	}
}

// explainResidentRise gives a sentence if resident memory grows where held memory does not.
func (c *leakCheck) explainResidentRise(agent *state.Agent) []string {
	since := c.settled()
	rise := agent.Samples(catalog.Memory).Rise(since)
	files := agent.Part(state.FileMemory).Rise(since)
	shared := agent.Part(state.SharedMemory).Rise(since)
	if agent.Samples(record.HeldMemory).Rise(since) >= rise/2 {
		return nil
	}
	perHour, grew := c.grewLikeLeak(agent, agent.Samples(catalog.Memory))
	if !grew {
		return nil
	}
	why := "its processes touch more of the pages that they share, and RSS counts those in each"
	switch {
	case max(files, shared) < rise/2:
		why = "the growth is in pages that it has freed, or that its forks share"
	case files > shared:
		why = "the growth is in pages of mapped files, which the kernel can drop"
		grown := c.details[agent].lifeThatGrew(byMapping).breakdown(byMapping).growth()
		if len(grown) > 0 && strings.HasPrefix(grown[0].Name, "mappings of ") {
			why += " (" + grown[0].Name + ")"
		}
	}
	return []string{fmt.Sprintf("Its RSS grows by %s/h, which is no leak: %s.", words.Bytes(perHour), why)}
}
