package checks

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
)

// overheadSlack allows for allocations rounded up to 2 MiB and for contexts
// that differ a little. Workers' sizes should differ by much more.
const overheadSlack = 16 * catalog.MiB

// memoryFigure is the GPU memory that NVML or an agent reported for a worker.
type memoryFigure struct {
	worker   *state.Worker
	reported float64
}

func (f memoryFigure) allocated() float64 { return float64(f.worker.Row().Bytes) }

// overhead is the size of the worker's context, if the figure is right.
func (f memoryFigure) overhead() float64 { return f.reported - f.allocated() }

// memoryFigures are of the workers on one GPU at one time.
type memoryFigures []memoryFigure

// listedMemory gives the figures of a poll's steady workers, and false if NVML says that it has none.
func listedMemory(poll *state.Poll) (figures memoryFigures, available bool) {
	for _, w := range poll.Steady() {
		entry, listed := poll.Entry(w)
		if !listed {
			continue
		}
		if entry.Bytes == record.Unavailable {
			return nil, false
		}
		figures = append(figures, memoryFigure{worker: w, reported: float64(entry.Bytes)})
	}
	return figures, true
}

// memoryFault is a way in which figures are wrong. It completes "NVML ..." or "the agent ...".
type memoryFault string

const (
	noMemoryFault  memoryFault = ""
	zeroFigures    memoryFault = "gives zero for processes that hold GPU memory"
	summedFigures  memoryFault = "has summed the processes' memory, giving each its own and others' too"
	swappedFigures memoryFault = "has swapped the processes' memory figures, giving each another's"
	smallFigures   memoryFault = "gives processes less memory than they allocated"
	unevenFigures  memoryFault = "gives memory figures that are not each allocation plus the same overhead"
)

// fault names what is wrong with the figures. The overhead depends on the card
// and the driver, so all that is asked is that each worker has the same.
func (figures memoryFigures) fault() memoryFault {
	overheads := figures.each(memoryFigure.overhead)
	switch {
	case slices.ContainsFunc(figures, func(f memoryFigure) bool { return f.reported == 0 && f.allocated() > 0 }):
		return zeroFigures
	case evenOverheads(overheads):
		return noMemoryFault
	case figures.swapped():
		return swappedFigures
	case figures.summed() || figures.summedInAContainer():
		return summedFigures
	case slices.Min(overheads) < -overheadSlack:
		return smallFigures
	}
	return unevenFigures
}

func (figures memoryFigures) each(value func(memoryFigure) float64) []float64 {
	values := make([]float64, len(figures))
	for i, f := range figures {
		values[i] = value(f)
	}
	return values
}

func evenOverheads(overheads []float64) bool {
	if len(overheads) == 0 {
		return true
	}
	least := slices.Min(overheads)
	return least >= -overheadSlack && slices.Max(overheads)-least <= overheadSlack
}

// swapped reports whether the figures would be right if they were handed out by size.
func (figures memoryFigures) swapped() bool {
	allocated := figures.each(memoryFigure.allocated)
	slices.Sort(allocated)
	overheads := make([]float64, len(figures))
	for i, f := range figures.bySize() {
		overheads[i] = f.reported - allocated[i]
	}
	return evenOverheads(overheads)
}

func (figures memoryFigures) bySize() memoryFigures {
	return slices.SortedFunc(slices.Values(figures), func(a, b memoryFigure) int {
		return cmp.Compare(a.reported, b.reported)
	})
}

// summed recognises a running sum, in any order, and the total given to every worker.
func (figures memoryFigures) summed() bool {
	if len(figures) < 2 {
		return false
	}
	sorted := figures.bySize()
	var overheads []float64
	var previous, totalAllocated float64
	for _, f := range sorted {
		overheads = append(overheads, f.overhead()-previous)
		previous = f.reported
		totalAllocated += f.allocated()
	}
	if evenOverheads(overheads) {
		return true
	}
	largest := sorted[len(sorted)-1].reported
	allAlike := largest-sorted[0].reported <= overheadSlack
	return allAlike && largest >= totalAllocated && sorted.sizesDiffer()
}

func (figures memoryFigures) summedInAContainer() bool {
	byContainer := map[string]memoryFigures{}
	for _, f := range figures {
		container := f.worker.Row().Container
		byContainer[container] = append(byContainer[container], f)
	}
	for _, group := range byContainer {
		if group.summed() {
			return true
		}
	}
	return false
}

// sizesDiffer reports whether the allocations differ enough for a mix-up to show.
func (figures memoryFigures) sizesDiffer() bool {
	return slices.ContainsFunc(figures, func(f memoryFigure) bool {
		first := figures[0].worker.Row().Bytes
		this := f.worker.Row().Bytes
		return max(first, this)-min(first, this) > 2*overheadSlack
	})
}

// describe gives the fault with the figures that show it.
func (figures memoryFigures) describe(fault memoryFault) string {
	byWorker := slices.SortedFunc(slices.Values(figures), func(a, b memoryFigure) int {
		return cmp.Compare(a.worker.Row().ID, b.worker.Row().ID)
	})
	var parts []string
	for _, f := range byWorker {
		parts = append(parts, fmt.Sprintf("%.0f MiB for PID %d (which allocated %.0f MiB)",
			f.reported/catalog.MiB, f.worker.Row().PID, f.allocated()/catalog.MiB))
	}
	return string(fault) + ": " + words.Some(parts, mostNamed)
}
