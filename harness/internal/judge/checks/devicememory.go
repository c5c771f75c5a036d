package checks

import (
	"fmt"
	"math"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

// A device was measured to use 2 MiB, and 6 MiB for each process, more than
// its processes have. Other cards may differ, so several times that is allowed.
const (
	deviceSlack     = 64 << 20
	perProcessSlack = 16 << 20
	// lasting is how many polls in a row must disagree: a process that is not
	// ours takes memory for a while before it is listed.
	lasting = 2 * persistent
)

type deviceMemory struct {
	*knowledge
	evidence
	baselines baselines
	widest    float64
}

func newDeviceMemory(k *knowledge) check { return &deviceMemory{knowledge: k, baselines: baselines{}} }

func (c *deviceMemory) observe(_ *record.Row, v *view) {
	if !c.measures(v) {
		return
	}
	c.baselines.take(c.knowledge, v)
	figures, available := v.figures()
	base := c.baselines.of(v.GPU)
	switch {
	case !available:
		c.obstacle = noFigures
		return
	case v.changing || len(figures) < len(v.steady) || !c.underWay:
		return
	case v.WithReserved && !base.known:
		c.hurdle = noBaseline
		return
	case !base.reserved && base.unowned > largestIdleUse:
		c.obstacle = base.doubt(c.knowledge, v)
		return
	}
	owned, _ := v.strangerBytes()
	for _, f := range figures {
		owned += f.reported
	}
	gap := float64(v.Used) - owned - base.unowned
	off := math.Abs(gap) > float64(deviceSlack+perProcessSlack*(len(figures)+len(v.strangers)))
	if !off && len(figures) > 0 {
		c.judged++
		c.widest = max(c.widest, math.Abs(gap))
	}
	if !c.persists(v.GPU, off, lasting) {
		return
	}
	switch doubt := base.doubt(c.knowledge, v); {
	case diagnose(figures) != "":
		c.obstacle = problem{"the figures of the processes are themselves wrong", "See the process-memory finding."}
	case doubt.what != "":
		c.obstacle = doubt
	case gap > 0:
		c.fail("gap", fmt.Sprintf("%s has %s in use, but its processes account for only %s: %s belongs to no listed process.",
			v.GPU, words.Bytes(v.Used), words.Bytes(owned), words.Bytes(gap)), c.blameDriver())
	default:
		c.fail("gap", fmt.Sprintf("%s has only %s in use, but its processes are listed with %s.", v.GPU, words.Bytes(v.Used), words.Bytes(owned)), c.blameDriver())
	}
}

func (c *deviceMemory) findings() []result.Finding {
	passed := fmt.Sprintf("The listed processes accounted for the device's used memory, to within %s.", words.Bytes(c.widest))
	return []result.Finding{c.polledThroughout(record.Host, c.finding(catalog.DeviceMemoryCheck, record.Host, passed, tooFewPolls))}
}
