package state

import (
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

// helperTicks is the longest life whose growth can be taken back out of the agent's
// memory, once it turns out to have been a helper's. Samples wait that long.
const helperTicks = 1024

// held follows the memory of an agent that the kernel cannot reclaim, with each page counted once.
type held struct {
	samples *Samples
	// lagKiB is the most by which the ticks' figures can be behind. Unless it is zero, exact ones replace them.
	lagKiB int64
	// latest is nil in a record that has no holding rows.
	latest                 *record.Holding
	memoryBytes, diskBytes int64 // of the latest row's files
	// pending are the latest samples, which wait for the ends of young processes.
	pending []heldSample

	memoryFiles, diskFiles, workingSet History
}

type heldSample struct{ hour, bytes float64 }

// HeldStatus sums up the memory of an agent that cannot be reclaimed.
type HeldStatus struct {
	// Peak is the most that it is known to have held, in bytes, and PeakAt is when.
	Peak   int64
	PeakAt record.Millis
	// SharedTwice is set if shared memory was summed over several processes, for lack of an exact count.
	SharedTwice bool
	// Lagging is set if the kernel's count lags, and a process went without exact figures for long.
	Lagging bool
	// Inventoried is set if the record has holding rows.
	Inventoried bool
	// Runtime is described at record.Holding.
	Runtime string
	// ReadError is the first failure to read a part of a holding row.
	ReadError string
}

// MemoryFiles gives the agent's files in memory over time.
func (a *Agent) MemoryFiles() *History { return &a.held.memoryFiles }

// DiskFiles gives the files on disk that it writes, over time.
func (a *Agent) DiskFiles() *History { return &a.held.diskFiles }

// WorkingSet gives the parts of its container's working set over time.
func (a *Agent) WorkingSet() *History { return &a.held.workingSet }

func (r *Run) addHolding(row *record.Holding) {
	a := r.Agent(row.Agent)
	if a == nil {
		return
	}
	h := &a.held
	h.latest = new(*row)
	h.memoryBytes = record.Sum(row.MemoryFiles)
	h.diskBytes = record.Sum(row.DiskFiles)
	a.status.Held.Inventoried = true
	a.status.Held.Runtime = row.Runtime
	hour := r.Now().Hours()
	h.memoryFiles.add(hour, row.MemoryFiles)
	h.diskFiles.add(hour, row.DiskFiles)
	if row.Container != nil {
		h.workingSet.add(hour, splitWorkingSet(row.Container))
	}
	for _, measured := range row.Measured {
		if p := r.agents.processes[measured.ID]; p != nil {
			p.pages.copiesKiB = measured.Copies
			p.pages.counted = true
			p.pages.exact = measurement{
				at:        max(1, r.Now()),
				kibibytes: measured.Anonymous,
				tickKiB:   p.anonymousKiB(),
				cpuMillis: p.Reading[record.CPUMillis],
			}
		}
	}
}

// sampleHeld adds one tick.
func (a *Agent) sampleHeld(now record.Millis) {
	h := &a.held
	hour := now.Hours()
	var own, largest, shared, largestShared int64
	waiting := 0
	lagging := false
	for _, p := range a.processes {
		if !p.IsLive() {
			continue
		}
		bytes := p.ownKiB(h.lagKiB) * catalog.KiB
		p.pages.ownBytes = bytes
		own += bytes
		largest = max(largest, bytes)
		mapped := max(0, p.Reading[record.Shared]) * catalog.KiB
		shared += mapped
		largestShared = max(largestShared, mapped)
		lagging = lagging || h.lagKiB > 0 && p.isUnmeasured()
		if len(a.processes) > 1 && p.isFollowed {
			// With the pages that it shares, so that a fork's first sample is not a jump from nothing.
			p.life.memory.Add(hour, float64(bytes+p.pages.copiesKiB*catalog.KiB))
		}
		waiting = max(waiting, p.remember(float64(bytes)))
	}
	status := &a.status.Held
	status.Lagging = status.Lagging || lagging
	total := own + h.outsideProcesses(shared)
	sure := total
	switch {
	case h.latest == nil:
		// Nothing says which pages are shared.
		sure = largest + largestShared
		status.SharedTwice = shared > largestShared
	case h.latest.Shared == nil:
		sure = own + max(largestShared, h.outsideProcesses(0))
		status.SharedTwice = shared > largestShared || shared > 0 && h.memoryBytes > 0
	default:
		status.SharedTwice = false
	}
	if sure > status.Peak {
		status.Peak = sure
		status.PeakAt = now
	}
	h.pending = append(h.pending, heldSample{hour: hour, bytes: float64(total)})
	a.flushHeld(waiting)
	a.sampleHolding(hour)
}

// outsideProcesses takes the shared memory that the ticks show, and gives all that is held beside anonymous memory.
func (h *held) outsideProcesses(shared int64) int64 {
	if h.latest == nil {
		return shared
	}
	if h.latest.Shared != nil {
		shared = *h.latest.Shared
	}
	shared += h.memoryBytes
	if c := h.latest.Container; c != nil {
		return max(shared, c.Shared) + c.Kernel
	}
	return shared
}

// sampleHolding repeats the latest holding row at each tick, as a row is written only for a change.
func (a *Agent) sampleHolding(hour float64) {
	h := &a.held
	if h.latest == nil {
		return
	}
	addOnceSeen := func(samples *Samples, bytes int64) {
		if bytes > 0 || samples.Count() > 0 {
			samples.add(hour, float64(bytes))
		}
	}
	addOnceSeen(a.samples[catalog.Files], h.diskBytes)
	addOnceSeen(a.parts[MemoryFiles], h.memoryBytes)
	addOnceSeen(a.parts[Scratch], h.latest.Scratch)
	if c := h.latest.Container; c != nil {
		addOnceSeen(a.parts[KernelMemory], c.Kernel)
		addOnceSeen(a.parts[NodeCaches], c.NodeCaches)
	}
}

// remember keeps a young process's part of a sample, and gives how many samples must wait for it.
func (p *Process) remember(bytes float64) int {
	if p.isRoot || !p.isFollowed || p.life.isWrapper || p.life.ticks > helperTicks {
		p.pages.recent = nil
		return 0
	}
	p.pages.recent = append(p.pages.recent, bytes)
	return len(p.pages.recent)
}

// forgetGrowth takes what a process gained out of the pending samples. What it began
// with stays, so that helpers still show if each is larger, or if there are ever more.
func (a *Agent) forgetGrowth(p *Process) {
	recent := p.pages.recent
	first := len(a.held.pending) - len(recent)
	if len(recent) == 0 || first < 0 {
		return
	}
	least := slices.Min(recent)
	for i, bytes := range recent {
		a.held.pending[first+i].bytes -= bytes - least
	}
	p.pages.recent = nil
}

// flushHeld passes on all but so many of the pending samples.
func (a *Agent) flushHeld(waiting int) {
	h := &a.held
	ready := max(0, len(h.pending)-waiting)
	for _, sample := range h.pending[:ready] {
		h.samples.add(sample.hour, sample.bytes)
	}
	if ready == len(h.pending) {
		h.pending = h.pending[:0]
	} else {
		h.pending = h.pending[ready:]
	}
}

// close ends the samples. A process that the run's end cut off counts as a helper
// if others like it have finished, and it is not much older than they became.
func (all *agents) close() {
	const olderFactor = 2
	for _, a := range all.all {
		for _, p := range a.processes {
			isLikeIt := func(program *Program) bool {
				usualLife := program.Lived / record.Millis(program.Count)
				return program.Fate != CutShort && program.key == commandKey(p.Command) &&
					p.life.last-p.life.first <= olderFactor*usualLife
			}
			if p.IsLive() && !p.pages.inherited && slices.ContainsFunc(a.programs, isLikeIt) {
				a.forgetGrowth(p)
			}
		}
		a.flushHeld(0)
	}
}
