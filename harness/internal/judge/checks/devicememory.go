package checks

import (
	"fmt"
	"math"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

func init() { register(catalog.DeviceMemoryCheck, newDeviceMemory) }

const (
	// deviceSlack is what a device may use beyond its processes' figures and their
	// perProcessSlack. It was measured at 2 MiB, and other cards may differ.
	deviceSlack = 64 * catalog.MiB
	// disagreeingPolls is how many polls in a row must disagree. It is more than usual,
	// because a tenant takes memory for a while before it is listed.
	disagreeingPolls = 2 * confirmingPolls
)

// deviceMemory checks that the listed processes account for the memory that a device has in use.
type deviceMemory struct {
	evidence
	run       *state.Run
	baselines baselines
	// widestGap is the most bytes by which a poll was off and still counted as right.
	widestGap float64
}

func newDeviceMemory(run *state.Run) check { return &deviceMemory{run: run, baselines: baselines{}} }

func (c *deviceMemory) observe(_ *record.Row, poll *state.Poll) {
	if !c.hasDeviceMemory(poll) {
		return
	}
	c.baselines.add(c.run, poll)
	base := c.baselines.of(poll.GPU)
	figures, available := listedMemory(poll)
	switch {
	case !available:
		c.blocker = noProcessMemory
	case poll.Changing() || len(figures) < len(poll.Steady()) || !c.run.PhasesBegun():
		// The list is not expected to add up yet, or pid-listed has the fault.
	case poll.WithReserved && !base.known:
		c.lastSkip = noBaseline
	case base.hasHiddenTenant():
		c.blocker = base.doubt(c.run, poll)
	default:
		c.judge(poll, base, figures)
	}
}

func (c *deviceMemory) judge(poll *state.Poll, base baseline, figures memoryFigures) {
	owned, _ := poll.TenantBytes()
	for _, f := range figures {
		owned += f.reported
	}
	gap := float64(poll.Used) - owned - base.unownedBytes
	processes := len(figures) + len(poll.Tenants())
	disagrees := math.Abs(gap) > float64(deviceSlack+perProcessSlack*processes)
	if !disagrees && len(figures) > 0 {
		c.judged++
		c.widestGap = max(c.widestGap, math.Abs(gap))
	}
	if !c.persists(poll.GPU, disagrees, disagreeingPolls) {
		return
	}

	doubt := base.doubt(c.run, poll)
	switch {
	case figures.fault() != noMemoryFault:
		c.blocker = reason{"the figures of the processes are themselves wrong", "See the process-memory finding."}
	case doubt.given():
		c.blocker = doubt
	case gap > 0:
		const format = "%s has %s in use, but its processes account for only %s: %s belongs to no listed process."
		sentence := fmt.Sprintf(format, poll.GPU, words.Bytes(poll.Used), words.Bytes(owned), words.Bytes(gap))
		c.fail("gap", sentence, unknownFaultAdvice(c.run))
	default:
		sentence := fmt.Sprintf("%s has only %s in use, but its processes are listed with %s.",
			poll.GPU, words.Bytes(poll.Used), words.Bytes(owned))
		c.fail("gap", sentence, unknownFaultAdvice(c.run))
	}
}

func (c *deviceMemory) report() report {
	passed := "The listed processes accounted for the device's used memory, to within " + words.Bytes(c.widestGap) + "."
	f := c.finding(catalog.DeviceMemoryCheck, record.Host, passed, tooFewPolls)
	withholdPass(&f, pollsMissing(c.run, record.Host))
	return report{findings: []result.Finding{f}}
}
