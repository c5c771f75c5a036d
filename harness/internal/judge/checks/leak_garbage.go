package checks

import (
	"fmt"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
)

const (
	// forcedCollection is the longest that Go goes without collecting garbage.
	forcedCollection = record.Millis(120_000)
	// By default Go collects sooner, once the heap has doubled and is over smallestHeapGoal.
	heapGoalFactor   = 2
	smallestHeapGoal = 4 * catalog.MiB
	// heapShare of a rise in memory is enough to put all of it down to the heap. The
	// runtime's bookkeeping, and code that is paged in, grow a little beside it.
	heapShare = 0.75
)

// mayBeGarbage gives a reason if a Go agent's growth since an hour may be only
// garbage that has not been collected yet.
func mayBeGarbage(agent *state.Agent, since float64) reason {
	since = whileHeapIsKnown(agent, since)
	heapRise := agent.Part(state.GoHeap).Rise(since)
	inHeap := heapRise > 0 && heapRise >= heapShare*agent.Samples(record.HeldMemory).Rise(since)

	status := agent.Status()
	gauge := status.Heap
	overGoal := gauge.Latest > max(heapGoalFactor*gauge.First, smallestHeapGoal)
	collected := gauge.Fell || overGoal || status.LastTick-status.FirstTick >= forcedCollection
	if !inHeap || collected {
		return reason{}
	}
	return reason{
		fmt.Sprintf("the rise is in its Go heap, which went from %s to %s and has not yet been collected once, "+
			"so it may all be garbage", words.Bytes(gauge.First), words.Bytes(gauge.Latest)),
		"Run for 10 minutes or more: Go collects at least every 2 minutes.",
	}
}

// whileHeapIsKnown moves an hour on to the agent's first heap reading, so that its heap
// and its memory are compared over the same time. Before its page answers, a program
// is still loading, and that rise would be taken for native growth.
func whileHeapIsKnown(agent *state.Agent, since float64) float64 {
	return max(since, agent.Part(state.GoHeap).Earliest())
}
