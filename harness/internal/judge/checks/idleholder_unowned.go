package checks

import (
	"fmt"
	"maps"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

// unownedMemory is the part of idle-holder that looks for memory which no listed
// process owns, as when a forked child keeps its dead parent's context alive.
type unownedMemory struct {
	evidence
	run       *state.Run
	baselines baselines
	// recent has each GPU's unowned bytes at its last few polls.
	recent   map[string][]float64
	lastPoll record.Millis
	// withReserved is set if those include what the driver reserves.
	withReserved bool
	openers      *record.Openers
}

func newUnownedMemory(run *state.Run) *unownedMemory {
	return &unownedMemory{run: run, baselines: baselines{}, recent: map[string][]float64{}}
}

func (c *unownedMemory) observe(row *record.Row, poll *state.Poll) {
	if row.Openers != nil {
		c.openers = row.Openers
	}
	if !c.hasDeviceMemory(poll) {
		return
	}
	c.baselines.add(c.run, poll)
	if !poll.NoWorkers() {
		return
	}
	c.judged++
	c.lastPoll = poll.To
	c.withReserved = poll.WithReserved

	owned, _ := poll.TenantBytes()
	unowned := float64(poll.Used) - owned - float64(perProcessSlack*len(poll.Tenants()))
	recent := c.recent[poll.GPU]
	recent = append(recent, unowned)
	c.recent[poll.GPU] = recent[max(0, len(recent)-confirmingPolls):]
}

func (c *unownedMemory) conclude(hadJob bool) result.Finding {
	for _, gpu := range slices.Sorted(maps.Keys(c.recent)) {
		c.judge(gpu, hadJob)
	}
	const passed = "All used GPU memory belongs to a listed process."
	f := c.finding(catalog.IdleHolderCheck, "unowned memory", passed, hardlyPolled)
	withholdPass(&f, pollsEndEarly(c.run, c.lastPoll))
	if hadJob && f.Verdict == result.Pass {
		f.Summary = "The job left no GPU memory in use without a listed owner."
	}
	if f.Verdict != result.Pass && c.openers != nil {
		f.Details = append(f.Details, describeOpeners(c.openers))
	}
	return f
}

// judge counts, after a job, only the memory that was not unowned before it.
func (c *unownedMemory) judge(gpu string, hadJob bool) {
	base := c.baselines.of(gpu)
	bytes := slices.Min(c.recent[gpu])
	if hadJob {
		bytes -= base.unownedBytes
	}
	if bytes <= largestIdleUse {
		return
	}
	clause := fmt.Sprintf("about %s of %s is in use by no listed process", words.Bytes(bytes), gpu)
	switch {
	case numaDoubt(c.run, gpu).given():
		c.blocker = numaDoubt(c.run, gpu)
		c.blocker.next = "Accept the finding on unowned memory in the scenario; idle processes are still found."
	case hadJob && !base.known:
		c.blocker = noBaseline
	case !hadJob && c.withReserved:
		c.blocker = reason{
			clause + ", but this driver counts the memory that it reserves as used",
			"Compare with the figure after a reboot.",
		}
	case c.run.Header().Nested:
		c.blocker = reason{clause + tenantsHidden, useHostPIDs}
	default:
		c.fail(gpu, words.Sentence(clause), "It is freed when the last process that inherited the device closes it; "+
			"if none has it open, only a GPU reset or a reboot frees it.")
	}
}

func describeOpeners(openers *record.Openers) string {
	var names []string
	for _, process := range openers.Processes {
		name := nameProcess(int(process.PID), process.Command)
		if process.FromJob {
			name += ", started by the job"
		}
		names = append(names, name)
	}
	text := "No process has a GPU's device file open"
	if len(names) > 0 {
		text = "A GPU's device file is open in " + words.Some(names, 3*mostNamed)
	}
	if openers.Hidden > 0 {
		text += fmt.Sprintf("; %s could not be looked at, which root could", words.Count(openers.Hidden, "process"))
	}
	return text + "."
}
