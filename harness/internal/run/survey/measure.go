package survey

import (
	"slices"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

const (
	// keptRounds are recorded, and are always made. They hold seven eighths of the calls.
	keptRounds = 3
	// mostCalls ends the measuring of a very quick call, and mostFailingCalls that of one
	// that gives an error, each of which may put a line in the kernel's log.
	mostCalls        = 1 << 17
	mostFailingCalls = 1 << 7
	// A process that has gained this much has shown enough, and might soon fail other calls.
	spentHeap        = 64 << 20
	spentDescriptors = 128
)

// measure repeats a call that has just given the status first, in rounds that double, until the time
// is up. What a call sets up once is gained in no round, and a small cache only in the early ones.
func measure(call func() (int32, time.Duration), first int32, length time.Duration) (*record.CallCost, bool) {
	cost := &record.CallCost{HeapUnknown: !heapIsCounted()}
	most := mostCalls
	if !slices.Contains(harmless, statusOf(first)) {
		most = mostFailingCalls
	}
	var latencies []time.Duration
	var gained record.CallRound
	spent := false
	began := time.Now()
	for calls := 1; ; calls *= 2 {
		before, errBefore := readUsage()
		for range calls {
			code, took := call()
			latencies = append(latencies, took)
			if code != first {
				cost.Changed++
				cost.ChangedTo = statusOf(code)
			}
		}
		after, errAfter := readUsage()
		if errBefore != nil || errAfter != nil {
			spent = true // no descriptor is left to count them with
			break
		}
		round := after.since(before, calls)
		cost.Rounds = append(cost.Rounds, round)
		gained.Heap += round.Heap
		gained.Descriptors += round.Descriptors
		spent = gained.Heap >= spentHeap || gained.Descriptors >= spentDescriptors
		// The next round would take as long as all before it.
		enough := spent || 2*time.Since(began) > length || calls >= most
		if enough && len(cost.Rounds) >= keptRounds {
			break
		}
	}
	slices.Sort(latencies)
	cost.Calls = len(latencies)
	cost.Micros = micros(latencies[len(latencies)/2])
	cost.Rounds = cost.Rounds[max(0, len(cost.Rounds)-keptRounds):]
	return cost, spent
}

// harmless are the statuses that monitors get all day.
var harmless = []record.CallStatus{record.StatusSuccess, record.StatusNotSupported, record.StatusNotFound}
