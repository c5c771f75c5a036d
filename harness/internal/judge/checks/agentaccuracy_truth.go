package checks

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

const (
	// shortestLevel is the least for which a GPU must hold still for a figure to be compared with it.
	shortestLevel = record.Millis(1000)
	// levelPollGap ends a level, as anything may have happened between polls that are further apart.
	levelPollGap = record.Millis(5000)
	// busySettle is how long after a worker's step the GPU's utilization may still cover the time before it.
	busySettle = record.Millis(1000)
	// deviceBusySlack is in points of percent. On an H100 a lone worker's samples lie within 3 points of its duty.
	deviceBusySlack = 8
	// strayPolls is the share of polls at each end that a level of utilization leaves out.
	strayPolls = 0.1
	// contradictingPoints under a worker's own duty is more than sharing or noise explains.
	contradictingPoints = 25
)

// quantity is what a figure of a GPU measures: bytes of memory in use, or percent of utilization.
type quantity int

const (
	usedMemory quantity = iota
	deviceBusy
	quantities
)

func quantityOf(figures *record.Figures) quantity {
	if figures.Utilization {
		return deviceBusy
	}
	return usedMemory
}

func (q quantity) String() string {
	if q == deviceBusy {
		return "utilization"
	}
	return "used memory"
}

func (q quantity) format(value float64) string {
	switch {
	case q == usedMemory:
		return words.Bytes(value)
	case value > 0 && value < 1:
		return fmt.Sprintf("%.2g%%", value) // a ratio that was taken for percent
	}
	return fmt.Sprintf("%.0f%%", value)
}

func (q quantity) slack() float64 {
	if q == deviceBusy {
		return deviceBusySlack
	}
	return overheadSlack
}

// grain is the least above zero that a driver gives.
func (q quantity) grain() float64 {
	if q == deviceBusy {
		return 1
	}
	return catalog.MiB
}

// extremes are the least and the most of some values.
type extremes struct{ least, most float64 }

func (e *extremes) add(value float64) {
	e.least = min(e.least, value)
	e.most = max(e.most, value)
}

// level is a time in which a GPU held still in one quantity, by the host's polls and with the same workers.
type level struct {
	from, to record.Millis
	// low and high enclose the figures that are right, with the slack.
	low, high float64
	mean      float64
	// noisy is set if some polls lay outside those bounds, so that one sample of an agent's may too.
	noisy bool
	// phase is empty if there were no workers.
	phase string
}

func (l level) length() record.Millis { return l.to - l.from }

func longestFirst(a, b level) int { return cmp.Compare(b.length(), a.length()) }

func lowestFirst(a, b level) int { return cmp.Compare(a.mean, b.mean) }

func (l level) admits(value float64) bool { return value >= l.low && value <= l.high }

// differsFrom reports whether no figure is right for both.
func (l level) differsFrom(other level) bool { return l.low > other.high || other.low > l.high }

// levelFinder cuts the polls of one quantity of one GPU into levels.
type levelFinder struct {
	quantity quantity
	levels   []level
	// found is set once there has been a level, and contradicted once the workers have shown one to be wrong.
	found, contradicted bool
	// polled covers the whole run, and the times between levels too.
	polled extremes

	open  level
	polls []float64 // of the open level
	// atLeast is what the workers say that the open level must reach.
	atLeast float64
}

func (f *levelFinder) add(poll *state.Poll, value, atLeast float64) {
	if len(f.polls) > 0 {
		moved := f.quantity == usedMemory && max(value-f.polls[0], f.polls[0]-value) > overheadSlack
		if moved || poll.From-f.open.to > levelPollGap {
			f.close()
		}
	}
	if len(f.polls) == 0 {
		f.open = level{from: poll.To}
		if workers := poll.Steady(); len(workers) > 0 {
			f.open.phase = workers[0].Phase().Name
		}
	}
	f.open.to = poll.To
	f.polls = append(f.polls, value)
	f.atLeast = atLeast
}

func (f *levelFinder) close() {
	polls := f.polls
	f.polls = f.polls[:0]
	if len(polls) < confirmingPolls || f.open.length() < shortestLevel {
		return
	}
	slices.Sort(polls)
	var all average
	for _, value := range polls {
		all.add(value)
	}
	last := len(polls) - 1
	strays := int(strayPolls * float64(len(polls)))
	closed := f.open
	closed.mean = all.mean()
	closed.low = polls[strays] - f.quantity.slack()
	closed.high = polls[last-strays] + f.quantity.slack()
	closed.noisy = !closed.admits(polls[0]) || !closed.admits(polls[last])
	if closed.high < f.atLeast {
		f.contradicted = true
		return
	}
	f.found = true
	f.levels = append(f.levels, closed)
}

// gpuTruth is what one GPU of the run really did.
type gpuTruth struct {
	result.GPU
	of [quantities]levelFinder
	// withReserved is set if the host's figure includes the memory that the driver reserves.
	withReserved bool
	// steppedAt is when a worker on it last started, got its memory or ended.
	steppedAt record.Millis
}

func newGPUTruth(gpu result.GPU) *gpuTruth {
	truth := &gpuTruth{GPU: gpu}
	for q := range quantities {
		truth.of[q].quantity = q
		truth.of[q].polled.least = math.Inf(1)
	}
	return truth
}

func (t *gpuTruth) name() string { return fmt.Sprintf("GPU %d", t.Index) }

func (t *gpuTruth) mostReserved() float64 {
	return max(mostReserved, mostReservedShare*float64(t.MemoryBytes))
}

func (t *gpuTruth) closeLevels() {
	for q := range quantities {
		t.of[q].close()
	}
}

func (t *gpuTruth) addPoll(poll *state.Poll) {
	hasMemory := poll.Memory.Error == "" && poll.Used != record.Unavailable
	hasBusy := poll.Rates.Error == "" && poll.Busy <= 100
	if hasMemory {
		t.of[usedMemory].polled.add(float64(poll.Used))
	}
	if hasBusy {
		t.of[deviceBusy].polled.add(float64(poll.Busy))
	}
	if poll.Changing() {
		t.closeLevels()
		return
	}
	var allocated, busiest float64
	for _, w := range poll.Steady() {
		row := w.Row()
		allocated += float64(row.Bytes)
		if row.Elapsed > 0 && w.Phase().Cap == 0 {
			busiest = max(busiest, 100*float64(row.Spun)/float64(row.Elapsed))
		}
	}
	if hasMemory {
		t.withReserved = poll.WithReserved
		t.of[usedMemory].add(poll, float64(poll.Used), allocated)
	}
	if hasBusy && poll.From >= t.steppedAt+busySettle {
		t.of[deviceBusy].add(poll, float64(poll.Busy), busiest-contradictingPoints)
	}
}

// possible reports whether the GPU could have a value.
func (t *gpuTruth) possible(q quantity, value float64) bool {
	// The margin leaves a figure in the wrong kind of megabyte to be found as that.
	const margin = 1.1
	if q == deviceBusy {
		return value >= 0 && value <= 100
	}
	return value >= 0 && (t.MemoryBytes == 0 || value <= margin*float64(t.MemoryBytes))
}
