package checks

import (
	"fmt"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
)

const (
	// forcedCollection is the longest that Go goes without collecting garbage.
	forcedCollection = record.Millis(120_000)
	// By default Go collects sooner once the heap has doubled and is over smallestHeapGoal.
	heapGoalFactor   = 2
	smallestHeapGoal = 4 << 20
	// heapShare of a rise in memory makes it all the heap's: the runtime's
	// bookkeeping, and code that is paged in, grow a little beside it.
	heapShare = 0.75
)

// collector is what an agent's heap gauge shows of its garbage collection.
type collector struct {
	first, latest int64
	ran           bool // the gauge fell
}

func (c *collector) take(heap int64) {
	if c.first == 0 {
		c.first = heap
	}
	c.ran, c.latest = c.ran || heap < c.latest, heap
}

// uncollected says why the agent's growth since an hour may be no more than
// garbage, and what would settle that. It is empty otherwise.
func (a *agent) uncollected(since float64) problem {
	gauge, heap := a.collector, a.heap.Rise(since)
	if gauge.ran || heap <= 0 || heap < heapShare*a.memory.Rise(since) ||
		a.last-a.first >= forcedCollection || gauge.latest > max(heapGoalFactor*gauge.first, smallestHeapGoal) {
		return problem{}
	}
	return problem{
		fmt.Sprintf("the rise is in its Go heap, which went from %s to %s and has not yet been collected once, so it may all be garbage", words.Bytes(gauge.first), words.Bytes(gauge.latest)),
		"Run for 10 minutes or more: Go collects at least every 2 minutes.",
	}
}
