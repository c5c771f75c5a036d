package checks

import (
	"fmt"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/series"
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

const (
	// regrowthBlocks cut a run as finely as the detector does. A level that fills two in a row was no spike.
	regrowthBlocks = 24
	// regrowthShare of its level is the most that a heap is let to gain as garbage after it has shrunk.
	regrowthShare = 0.25
)

// mayBeRegrowth gives a reason if an agent gave back memory that it had held for long, and is still
// below that level. Node and Java shrink their heaps like that, and then fill them with garbage again.
// A run with rests is left to the detector, which weighs a release against the repeats.
func mayBeRegrowth(s series.Series) reason {
	samples := fit.Clean(s.Hours, s.Values)
	if len(s.Rests) > 1 || len(s.Restarts) > 0 || samples.Len() < regrowthBlocks {
		return reason{}
	}
	floor := samples.Floor(regrowthBlocks).Y
	var plateau, low float64
	for i := 1; i < len(floor); i++ {
		if level := min(floor[i-1], floor[i]); level > plateau {
			plateau = level
			low = slices.Min(floor[i:])
		}
	}
	last := fit.Last(floor)
	if last > plateau-catalog.Memory.Describe().Margins.Stable || last-low > regrowthShare*low {
		return reason{}
	}
	const format = "it gave back %s earlier and has regained only %s, as a garbage-collected heap does"
	return reason{
		fmt.Sprintf(format, words.Bytes(plateau-low), words.Bytes(last-low)),
		"Run for longer, until it either gives memory back again or passes its earlier level.",
	}
}

// settling is what a heap that is finding its size can gain in the later half of a run, in bytes.
type settling struct{ rise, perHour float64 }

var (
	// usualSettling has Go's least heap goal. Healthy Go and Node daemons reached 3.8 MiB, and 160 MiB an hour.
	usualSettling = settling{rise: 4 * catalog.MiB, perHour: 256 * catalog.MiB}
	// javaSettling is for a young generation of hundreds of MiB, each page of which is
	// touched before the first collection. The rate is that of a daemon with light work.
	javaSettling = settling{rise: 128 * catalog.MiB, perHour: 2 * catalog.GiB}
)

// settlingHours gives Go fifteen forced collections.
const settlingHours = 0.5

// mayBeSettlingHeap gives a reason if a garbage-collected agent grew only a little, and slowly, in a short run.
// A run with rests is left to the detector, which asks more of growth that may be garbage. But
// under actions alone, a few events a second may take minutes to bring a heap to its size.
func mayBeSettlingHeap(run *state.Run, agent *state.Agent, s series.Series) reason {
	runtime := agent.Status().Held.Runtime
	if agent.Part(state.GoRuntime).Count() > 0 {
		runtime = "Go"
	}
	samples := fit.Clean(s.Hours, s.Values)
	underActions := len(run.Header().Actions) > 0 && run.ReadyWorkers() == 0
	if runtime == "" || len(s.Rests) > 1 && !underActions || len(s.Restarts) > 0 || samples.Len() < regrowthBlocks {
		return reason{}
	}
	late := samples.Floor(regrowthBlocks).From(regrowthBlocks/2 - 1)
	rise := fit.Last(late.Y) - late.Min()
	most := usualSettling
	if runtime == "Java" {
		most = javaSettling
	}
	gradual := rise
	next := "Run for 30 minutes or more, or under gpusoak run agent-leak."
	if underActions {
		// A young generation doubles at once when events come faster.
		gradual = min(rise, late.Creep())
		next = "Raise the action's rate, so that a leak outgrows that, or run for 30 minutes or more."
	}
	isSmall := samples.Span() < settlingHours && gradual < most.rise && gradual < most.perHour*late.Span()
	inHeap := agent.Part(state.AnonymousMemory).Rise(late.T[0]) >= rise/4 && !growsNatively(agent, late.T[0])
	if !isSmall || !inHeap {
		return reason{}
	}
	const format = "it gained %s in the last %s, no more than a %s heap can as it finds its size"
	return reason{fmt.Sprintf(format, words.Bytes(rise), words.Hours(late.Span()), runtime), next}
}

// growsNatively reports whether a Go agent's own gauges show that it grows outside its runtime. The runtime's
// pages become resident well after it has taken them, so all that it took since the start counts.
func growsNatively(agent *state.Agent, since float64) bool {
	runtime := agent.Part(state.GoRuntime)
	return runtime.Count() > 0 && runtime.Rise(0) < agent.Samples(record.HeldMemory).Rise(since)/2
}

// warnOfJavaGarbage gives a sentence on the one harmless cause that a short failure of a Java program leaves open.
func warnOfJavaGarbage(agent *state.Agent, s series.Series) []string {
	samples := fit.Clean(s.Hours, s.Values)
	if agent.Status().Held.Runtime != "Java" || samples.Span() >= settlingHours {
		return nil
	}
	return []string{"A busy Java program's garbage also looks like this until its heap is full: " +
		"to rule that out, run until it has been collected a few times."}
}
