package checks

import (
	"cmp"
	"fmt"
	"slices"
	"sort"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

const (
	// mostGPUChanges bounds a history. It is more than a chart has points.
	mostGPUChanges = 2048
	// mostGPUParts is a process for each GPU of a large node. Any more are charted as one.
	mostGPUParts = 8
)

// gpuHistory is how an agent's GPU memory was split among its processes and GPUs.
// It keeps each change until it is full, and from then on an even share of them and the latest.
type gpuHistory struct {
	changes []gpuChange
	// skip is how many changes are dropped for each that is kept, and skipped counts them.
	skip, skipped int
}

type gpuChange struct {
	hour     float64
	holdings []gpuHolding
}

func (h *gpuHistory) add(hour float64, holdings []gpuHolding) {
	last := len(h.changes) - 1
	if last >= 0 && slices.Equal(h.changes[last].holdings, holdings) {
		return
	}
	if h.skipped < h.skip {
		h.skipped++
		h.changes[last] = gpuChange{hour, holdings}
		return
	}
	h.skipped = 0
	if len(h.changes) == mostGPUChanges {
		h.changes = everyOther(h.changes)
		h.skip = 2*h.skip + 1
	}
	h.changes = append(h.changes, gpuChange{hour, holdings})
}

// everyOther keeps the first item, the third and so on, in place.
func everyOther[T any](items []T) []T {
	kept := items[:0]
	for i := 0; i < len(items); i += 2 {
		kept = append(kept, items[i])
	}
	return kept
}

// indexAt finds the change that was in force at a second, or else the first.
func (h *gpuHistory) indexAt(second float64) int {
	const halfMillisecond = 0.0005 // a chart's times are rounded
	after := sort.Search(len(h.changes), func(i int) bool { return 3600*h.changes[i].hour > second+halfMillisecond })
	return max(0, after-1)
}

// parts splits each point of a chart by process. Where changes were dropped, it takes the shares of an earlier one.
func (h *gpuHistory) parts(chart result.Series) []result.Part {
	named := h.largestProcesses()
	var parts []result.Part
	for _, process := range named {
		parts = append(parts, result.Part{Name: process.name(), Values: make([]float64, len(chart.Values))})
	}
	others := result.Part{Name: "other processes", Values: make([]float64, len(chart.Values))}
	for i, value := range chart.Values {
		holdings := h.changes[h.indexAt(chart.Seconds[i])].holdings
		var total float64
		for _, holding := range holdings {
			total += float64(holding.bytes)
		}
		if total == 0 {
			others.Values[i] = value
		}
		for _, holding := range holdings {
			values := others.Values
			if at := slices.Index(named, holding.process); at >= 0 {
				values = parts[at].Values
			}
			values[i] += float64(holding.bytes) * (value / total)
		}
	}
	if slices.Max(others.Values) > 0 {
		parts = append(parts, others)
	}
	return parts
}

// largestProcesses gives those that held the most on a GPU, the largest first.
func (h *gpuHistory) largestProcesses() []*agentProcess {
	var processes []*agentProcess
	peaks := map[*agentProcess]uint64{}
	for _, change := range h.changes {
		for _, holding := range change.holdings {
			if peaks[holding.process] == 0 {
				processes = append(processes, holding.process)
			}
			peaks[holding.process] = max(peaks[holding.process], holding.bytes)
		}
	}
	slices.SortStableFunc(processes, func(a, b *agentProcess) int { return cmp.Compare(peaks[b], peaks[a]) })
	return processes[:min(len(processes), mostGPUParts)]
}

// describeGrowth gives a sentence on which processes grew between two seconds, and on which GPU.
func (h *gpuHistory) describeGrowth(from, to float64, gpus []result.GPU) []string {
	sharesAt := func(second float64) []record.Share {
		shares := []record.Share{}
		for _, holding := range h.changes[h.indexAt(second)].holdings {
			name := holding.process.name() + " on " + nameGPUByIndex(holding.gpu, gpus)
			shares = append(shares, record.Share{Name: name, Amount: int64(holding.bytes)})
		}
		return shares
	}
	held := breakdown{first: sharesAt(from), last: sharesAt(to)}
	var grown []string
	for _, share := range held.growth() {
		grown = append(grown, share.Name+" +"+words.Bytes(share.Amount))
	}
	if len(grown) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("Where it grew, in %s: %s.", words.Seconds(to-from), words.Some(grown, mostNamed))}
}

func (p *agentProcess) name() string { return nameProcess(int(p.pid), p.command) }

// nameGPUByIndex falls back on the UUID, as the header of a run with no load lists no GPUs.
func nameGPUByIndex(uuid string, gpus []result.GPU) string {
	for _, gpu := range gpus {
		if gpu.UUID == uuid {
			return fmt.Sprint("GPU ", gpu.Index)
		}
	}
	return uuid
}
