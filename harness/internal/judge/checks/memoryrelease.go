package checks

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

// releaseSlack is a small part of any one context.
const releaseSlack = 32 << 20

// memoryRelease judges how the run ended: memory that is late but comes back
// starves nobody for long.
type memoryRelease struct {
	*knowledge
	evidence
	baselines baselines
	gpus      map[string]*release
	exits     map[string]int
}

type release struct {
	quietPolls int // since its last worker
	heldPolls  int // in a row, among quiet ones
	held       float64
	after      string // the phase after which it first stayed
	doubt      problem
}

func newMemoryRelease(k *knowledge) check {
	return &memoryRelease{knowledge: k, baselines: baselines{}, gpus: map[string]*release{}, exits: map[string]int{}}
}

func (c *memoryRelease) observe(row *record.Row, v *view) {
	if step := row.Worker; step != nil && c.workerByID[step.ID] != nil && c.workerByID[step.ID].ready > 0 {
		c.takeWorker(c.workerByID[step.ID])
	}
	if row.Is(record.Resumed) {
		// The next baseline would take in whatever is held now.
		for _, uuid := range slices.Sorted(maps.Keys(c.gpus)) {
			c.weighHeld(uuid)
			c.gpus[uuid].heldPolls = 0
		}
	}
	if !c.measures(v) {
		return
	}
	c.baselines.take(c.knowledge, v)
	gpu, base := c.gpus[v.GPU], c.baselines.of(v.GPU)
	if gpu == nil || v.changing || len(v.steady) > 0 {
		return
	}
	if !base.known {
		c.obstacle = noBaseline
		return
	}
	strangers, _ := v.strangerBytes()
	c.judged++
	gpu.quietPolls++
	if gpu.held = float64(v.Used) - strangers - base.unowned; gpu.held <= float64(releaseSlack+perProcessSlack*len(v.strangers)) {
		gpu.heldPolls = 0
		return
	}
	if gpu.heldPolls++; gpu.heldPolls == 1 && len(c.phases) > 0 {
		gpu.after = c.phases[len(c.phases)-1].Name
	}
	gpu.doubt = base.doubt(c.knowledge, v)
}

func (c *memoryRelease) takeWorker(w *worker) {
	if c.gpus[w.GPU] == nil {
		c.gpus[w.GPU] = &release{}
	}
	switch c.gpus[w.GPU].quietPolls = 0; {
	case w.died():
		c.exits["failed"]++
	case w.ended > 0:
		c.exits[cmp.Or(w.Exit, "clean")]++
	}
}

func (c *memoryRelease) weighHeld(uuid string) {
	switch gpu := c.gpus[uuid]; {
	case gpu.heldPolls < persistent:
	case gpu.doubt.what != "":
		c.obstacle = gpu.doubt
	default:
		c.fail(uuid, fmt.Sprintf("With every worker gone, %s still has %s more in use than before the run; that was first seen after phase %s.",
			uuid, words.Bytes(gpu.held), gpu.after), "See with gpusoak run idle-holders who has the device open; if nobody has, only a GPU reset or a reboot frees it.")
	}
}

func (c *memoryRelease) findings() []result.Finding {
	unpolled := problem{"NVML was not polled for long enough after the last worker ended", "Let the run finish, and see the driver-health finding."}
	for _, uuid := range slices.Sorted(maps.Keys(c.gpus)) {
		switch gpu := c.gpus[uuid]; {
		case gpu.quietPolls == 0:
			c.obstacle = cmp.Or(c.obstacle, c.hurdle, unpolled)
		case gpu.heldPolls >= persistent:
			c.weighHeld(uuid)
		case gpu.heldPolls > 0:
			c.obstacle = cmp.Or(c.obstacle, c.hurdle, unpolled)
		}
	}
	var ends []string
	for _, manner := range slices.Sorted(maps.Keys(c.exits)) {
		ends = append(ends, fmt.Sprintf("%d %s", c.exits[manner], manner))
	}
	passed := fmt.Sprintf("GPU memory was back within %s of its baseline after the workers ended (%s).", words.Bytes(float64(releaseSlack)), words.List(ends, "and"))
	return []result.Finding{c.finding(catalog.MemoryReleaseCheck, record.Host, passed, problem{"no worker took GPU memory and ended", "Give a phase workers or churn."})}
}
