package checks

import (
	"fmt"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/leak"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
)

// chartWorkingSet adds the number that kubectl top and docker stats give for a container.
func (c *leakCheck) chartWorkingSet(agent *state.Agent) {
	history := agent.WorkingSet()
	if history.Empty() {
		return
	}
	hours := append(history.Hours(), c.run.Now().Hours())
	values := make([]float64, len(hours))
	for i, hour := range hours {
		values[i] = float64(record.Sum(history.At(hour)))
	}
	charted := c.newCase(agent.Name(), &agent.Subject, catalog.WorkingSet)
	chart, _ := leak.Chart(charted, hours, values, nil, c.chartPoints)
	splitChart(&chart, history)
	c.addChart(chart)
}

// explainWorkingSet gives a sentence if a container's working set rose by memory that the kernel can reclaim.
func (c *leakCheck) explainWorkingSet(agent *state.Agent) []string {
	since := c.settled()
	now := c.run.Now().Hours()
	grown := historyGrowth(agent.WorkingSet(), since, now)
	// The kernel's counters move by a batch of 256 KiB on each CPU.
	const leastRise = catalog.MiB
	if len(grown) == 0 || grown[0].Amount < leastRise {
		return nil
	}
	part := grown[0]
	if part.Name != state.CachePart && part.Name != state.OtherPart {
		return nil
	}
	text := fmt.Sprintf("Its working set, which kubectl top and docker stats show, rose by %s of %s. "+
		"The kernel can reclaim that, so it is no leak", words.Bytes(part.Amount), part.Name)
	if part.Name == state.CachePart {
		text += c.nameCachedFiles(agent, since, now)
	}
	return []string{text + "."}
}

// nameCachedFiles gives a clause on the files that the agent wrote or mapped more of, or nothing.
func (c *leakCheck) nameCachedFiles(agent *state.Agent, from, to float64) string {
	grown := historyGrowth(agent.DiskFiles(), from, to)
	if grown == nil && agent.Part(state.FileMemory).Rise(from) > 0 {
		grown = c.details[agent].lifeThatGrew(byMapping).breakdown(byMapping).growth()
	}
	if grown == nil {
		return "; it wrote no file that grew, so those are files that it reads"
	}
	var names []string
	for _, file := range grown {
		names = append(names, fmt.Sprintf("%s +%s", file.Name, words.Bytes(file.Amount)))
	}
	return "; the likely cause is " + words.Some(names, mostNamed)
}

// oldCgroupGrew gives a reason if a record from before holding rows shows
// growth in the agent's cgroup that its processes do not explain.
func (c *leakCheck) oldCgroupGrew(agent *state.Agent) reason {
	if agent.Status().Held.Inventoried {
		return reason{}
	}
	samples := agent.Part(state.WorkingSet)
	since := c.settled()
	if samples.Rise(since) < 2*agent.Samples(record.HeldMemory).Rise(since) {
		return reason{}
	}
	perHour, grew := c.grewLikeLeak(agent, samples)
	if !grew {
		return reason{}
	}
	return reason{
		fmt.Sprintf(
			"its cgroup's working set grows by %s/h, and this record does not say by what",
			words.Bytes(perHour),
		),
		"Run it again: this gpusoak records the parts.",
	}
}
