package checks

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

func init() { register(catalog.MemoryReleaseCheck, newMemoryRelease) }

// releaseSlack is a small part of any one context.
const releaseSlack = 32 * catalog.MiB

// memoryRelease checks that a GPU's memory goes back to its baseline once the workers
// have ended. It judges only the run's end, since memory that comes back late starves nobody for long.
type memoryRelease struct {
	evidence
	run       *state.Run
	baselines baselines
	// gpus has those that a worker took memory on.
	gpus lazyMap[gpuRelease]
	// exits counts the workers by the way that they ended.
	exits map[string]int
}

type gpuRelease struct {
	// emptyPolls counts the polls since its last worker. In the last heldPolls of them, memory was still held.
	emptyPolls, heldPolls int
	heldBytes             float64
	// heldAfter is the phase after which that began.
	heldAfter string
	// doubt is why the held memory may belong to a tenant.
	doubt reason
}

func newMemoryRelease(run *state.Run) check {
	return &memoryRelease{run: run, baselines: baselines{}, gpus: lazyMap[gpuRelease]{}, exits: map[string]int{}}
}

func (c *memoryRelease) observe(row *record.Row, poll *state.Poll) {
	switch {
	case row.Worker != nil:
		c.addWorkerStep(c.run.Worker(row.Worker.ID))
	case row.Is(record.Resumed):
		// The next baseline would include whatever is held now.
		for _, uuid := range slices.Sorted(maps.Keys(c.gpus)) {
			c.judgeHeld(uuid)
			c.gpus[uuid].heldPolls = 0
		}
	case c.hasDeviceMemory(poll):
		c.addPoll(poll)
	}
}

func (c *memoryRelease) addWorkerStep(w *state.Worker) {
	if w == nil || w.ReadyAt() == 0 {
		return
	}
	c.gpus.at(w.Row().GPU).emptyPolls = 0
	switch {
	case w.Failed():
		c.exits["failed"]++
	case w.Ended():
		c.exits[cmp.Or(w.Row().Exit, "clean")]++
	}
}

func (c *memoryRelease) addPoll(poll *state.Poll) {
	c.baselines.add(c.run, poll)
	gpu := c.gpus[poll.GPU]
	if gpu == nil || !poll.NoWorkers() {
		return
	}
	base := c.baselines.of(poll.GPU)
	if !base.known {
		c.blocker = noBaseline
		return
	}
	c.judged++
	gpu.emptyPolls++

	tenantBytes, _ := poll.TenantBytes()
	gpu.heldBytes = float64(poll.Used) - tenantBytes - base.unownedBytes
	if gpu.heldBytes <= float64(releaseSlack+perProcessSlack*len(poll.Tenants())) {
		gpu.heldPolls = 0
		return
	}
	phase, hadPhase := c.run.LatestPhase()
	if gpu.heldPolls == 0 && hadPhase {
		gpu.heldAfter = phase.Title()
	}
	gpu.heldPolls++
	gpu.doubt = base.doubt(c.run, poll)
}

func (c *memoryRelease) judgeHeld(uuid string) {
	gpu := c.gpus[uuid]
	if gpu.heldPolls < confirmingPolls {
		return
	}
	if gpu.doubt.given() {
		c.blocker = gpu.doubt
		return
	}
	const format = "With every worker gone, %s still has %s more in use than before the run; " +
		"that was first seen after phase %s."
	const next = "See with gpusoak run idle-holders who has the device open; " +
		"if nobody has, only a GPU reset or a reboot frees it."
	c.fail(uuid, fmt.Sprintf(format, uuid, words.Bytes(gpu.heldBytes), gpu.heldAfter), next)
}

func (c *memoryRelease) report() report {
	unpolled := reason{
		"NVML was not polled for long enough after the last worker ended",
		"Let the run finish, and see the driver-health finding.",
	}
	for _, uuid := range slices.Sorted(maps.Keys(c.gpus)) {
		gpu := c.gpus[uuid]
		unconfirmed := gpu.heldPolls > 0 && gpu.heldPolls < confirmingPolls
		if gpu.emptyPolls == 0 || unconfirmed {
			c.blocker = cmp.Or(c.blocker, c.lastSkip, unpolled)
		} else {
			c.judgeHeld(uuid)
		}
	}
	var exits []string
	for _, way := range slices.Sorted(maps.Keys(c.exits)) {
		exits = append(exits, fmt.Sprintf("%d %s", c.exits[way], way))
	}
	passed := fmt.Sprintf("GPU memory was back within %s of its baseline after the workers ended (%s).",
		words.Bytes(float64(releaseSlack)), words.List(exits, "and"))
	noWorker := reason{"no worker took GPU memory and ended", "Give a phase workers or churn."}
	return report{findings: []result.Finding{c.finding(catalog.MemoryReleaseCheck, record.Host, passed, noWorker)}}
}
