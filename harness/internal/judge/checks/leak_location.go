package checks

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

// leastShare of the largest growth is what a part needs to be listed.
const leastShare = 0.1

// The kinds of memory that the ticks tell apart.
const (
	anonymousKind = "anonymous memory"
	sharedKind    = "shared memory"
	swapKind      = "swap"
)

// breakdown is a total split into named parts, as it was first and last seen.
type breakdown struct{ first, last []record.Share }

// changes gives how much each part grew or shrank.
func (b *breakdown) changes() map[string]int64 {
	changes := map[string]int64{}
	for _, share := range b.last {
		changes[share.Name] += share.Amount
	}
	for _, share := range b.first {
		changes[share.Name] -= share.Amount
	}
	return changes
}

// growth gives the parts that grew, the largest growth first.
func (b *breakdown) growth() []record.Share {
	var grown []record.Share
	for name, amount := range b.changes() {
		if amount > 0 {
			grown = append(grown, record.Share{Name: name, Amount: amount})
		}
	}
	return largestShares(grown)
}

// largestShares sorts shares, the largest first, and drops those that are too small to mention.
func largestShares(shares []record.Share) []record.Share {
	if len(shares) == 0 {
		return nil
	}
	slices.SortFunc(shares, func(a, b record.Share) int {
		return cmp.Or(cmp.Compare(b.Amount, a.Amount), cmp.Compare(a.Name, b.Name))
	})
	least := leastShare * float64(shares[0].Amount)
	return slices.DeleteFunc(shares, func(s record.Share) bool { return s.Amount <= 0 || float64(s.Amount) < least })
}

// growthText collects sentences on where one metric grew.
type growthText struct {
	unit      catalog.Unit
	sentences []string
}

// list adds a sentence that names up to most parts, unless none grew.
func (t *growthText) list(lead string, grown []record.Share, most int) {
	var parts []string
	for _, share := range grown {
		parts = append(parts, fmt.Sprintf("%s +%s", share.Name, t.unit.Format(float64(share.Amount))))
	}
	if len(parts) > 0 {
		t.sentences = append(t.sentences, lead+": "+words.Some(parts, most)+".")
	}
}

// listProcesses says nothing of an agent that is a single process.
func (t *growthText) listProcesses(byProcess *breakdown) {
	if len(byProcess.last) > 1 {
		t.list("The processes that grew", byProcess.growth(), mostNamed)
	}
}

// grewSoFar reports growth that is not settled, in a run that was cut off or in an agent that restarted.
func (c *leakCheck) grewSoFar(agent *state.Agent, f *result.Finding) bool {
	grew := f.Rule == string(trend.Excused) || f.Rule == string(trend.SomeLivesLeak) ||
		f.PerHour != nil && f.PerHour.Low > 0 && !isStableRule(f.Rule)
	return grew && (!c.run.Complete() || c.hasLives(agent))
}

// hasLives reports whether the agent's memory ever began anew.
func (c *leakCheck) hasLives(agent *state.Agent) bool {
	return agent.Restarts()+c.run.Resumptions() > 0
}

// isStableRule reports whether the detector passed a series, though that pass may have been withheld.
func isStableRule(name string) bool {
	return slices.Contains(trend.Rules(), trend.Listing{Name: trend.Rule(name), Verdict: trend.Stable})
}

// locateGrowth says where a leaking metric grew, with a sentence for each
// breakdown. It says nothing of a metric that has none.
func (c *leakCheck) locateGrowth(agent *state.Agent, metric catalog.Metric) []string {
	history := c.details[agent]
	since := c.settled()
	text := growthText{unit: metric.Unit}
	switch metric.Name {
	case catalog.Memory:
		life := history.lifeThatGrew(memoryByProcess)
		if agent.Part(state.AnonymousMemory).Rise(since) >= leastShare*agent.Samples(record.HeldMemory).Rise(since) {
			text.listProcesses(life.breakdown(memoryByProcess))
		}
		text.list("Where it grew", c.heldGrowth(agent, life, since), mostNamed)
		text.sentences = append(text.sentences, heapOrNative(agent, since)...)
		const functions = "The functions whose Go heap grew most (the profiles are in " + record.ProfileDir + "/)"
		text.list(functions, life.breakdown(byFunction).growth(), mostNamed)
	case catalog.Descriptors:
		life := history.lifeThatGrew(descriptorsByProcess)
		text.listProcesses(life.breakdown(descriptorsByProcess))
		text.list("The kinds that grew", life.breakdown(byDescriptorKind).growth(), mostNamed)
	case catalog.Threads:
		text.listProcesses(history.lifeThatGrew(threadsByProcess).breakdown(threadsByProcess))
	case catalog.Children:
		life := history.lifeThatGrew(byCommand)
		text.list("The commands that multiplied", life.breakdown(byCommand).growth(), mostNamed)
		if zombies := agent.Status().Zombies; zombies > 0 {
			unreaped := "At the end it had " + words.Count(zombies, "zombie") + " that it had not reaped."
			text.sentences = append(text.sentences, unreaped)
		}
	case catalog.SeriesCount:
		life := history.lifeThatGrew(byFamily)
		text.list("The metric families that grew", life.breakdown(byFamily).growth(), 3*mostNamed)
		text.list("The labels that gained values", life.breakdown(byLabel).growth(), mostNamed)
	}
	return text.sentences
}

// heldGrowth splits the growth of an agent's memory by mapping, or coarsely if the mappings are not known.
func (c *leakCheck) heldGrowth(agent *state.Agent, life *lifeDetails, since float64) []record.Share {
	rise := func(name string, part state.MemoryPart) record.Share {
		return record.Share{Name: name, Amount: int64(agent.Part(part).Rise(since))}
	}
	outside := historyGrowth(agent.MemoryFiles(), since, c.run.Now().Hours())
	outside = append(
		outside,
		rise("its "+agent.Enclosure()+"'s kernel memory, such as socket buffers and pipes", state.KernelMemory),
	)
	outside = append(outside, c.unownedSharedGrowth(agent, since))

	mappings := life.breakdown(byMapping)
	// The pages of a mapped file can be dropped, or are counted with the files in memory.
	hasFiles := agent.Part(state.MemoryFiles).Rise(since) > 0
	var resident []record.Share
	for name, amount := range mappings.changes() {
		isShared := strings.HasPrefix(name, "shared ") ||
			strings.Contains(name, "/memfd:") || strings.Contains(name, "/shm/")
		if isShared && !hasFiles || !isShared && !strings.HasPrefix(name, "mappings of ") {
			resident = append(resident, record.Share{Name: name, Amount: amount})
		}
	}
	switch kinds := life.breakdown(byMemoryKind); {
	case mappings.last != nil:
	case agent.Status().Relaunches > 0, kinds.last != nil && c.hasLives(agent):
		// A rise over the whole run would be undone by each new life.
		resident = kinds.growth()
	default:
		resident = []record.Share{
			rise(anonymousKind, state.AnonymousMemory),
			rise(sharedKind, state.SharedMemory),
			rise(swapKind, state.SwappedMemory),
		}
	}
	return largestShares(slices.Concat(resident, outside))
}

// unownedSharedGrowth is the rise in a container's shared memory that no mapping or known file explains.
func (c *leakCheck) unownedSharedGrowth(agent *state.Agent, since float64) record.Share {
	share := record.Share{Name: "its " + agent.Enclosure() + "'s " + state.SharedPart}
	for _, part := range historyGrowth(agent.WorkingSet(), since, c.run.Now().Hours()) {
		explained := int64(agent.Part(state.MemoryFiles).Rise(since) + agent.Part(state.SharedMemory).Rise(since))
		if part.Name == state.SharedPart && part.Amount > 2*explained {
			share.Amount = part.Amount - explained
		}
	}
	return share
}

// historyGrowth gives the parts that grew between two hours.
func historyGrowth(history *state.History, from, to float64) []record.Share {
	return (&breakdown{first: history.At(from), last: history.At(to)}).growth()
}

// heapOrNative gives a sentence on which kind of memory grew, for an agent with a Go heap gauge.
func heapOrNative(agent *state.Agent, since float64) []string {
	since = whileHeapIsKnown(agent, since)
	total := agent.Samples(record.HeldMemory).Rise(since)
	if agent.Part(state.GoHeap).Count() == 0 || total <= 0 {
		return nil
	}
	heap := agent.Part(state.GoHeap).Rise(since)
	// The collector keeps about as much again as the heap in use, so a heap
	// leak may show as only half of the growth.
	where := "native memory, outside the Go heap"
	if heap >= total/3 {
		where = "the Go heap"
	} else if agent.Part(state.GoRuntime).Rise(since) >= total/2 {
		where = "the Go runtime's other memory, such as goroutine stacks"
	}
	const format = "The growth is in %s: by the agent's own gauge its heap rose by %s, while its memory rose by %s."
	return []string{fmt.Sprintf(format, where, words.Bytes(max(0, heap)), words.Bytes(total))}
}
