package checks

import (
	"fmt"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
)

// largestIdleUse is more than an empty GPU uses beyond what the driver reserves.
const largestIdleUse = 256 << 20

// baseline is a GPU's memory before the run put any load on it.
type baseline struct {
	known     bool
	unowned   float64 // used, less what the listed processes have
	strangers float64
	reserved  bool // unowned includes what the driver reserves
}

type baselines map[string]baseline

// take keeps the least of the polls before the first phase.
func (b baselines) take(k *knowledge, v *view) {
	strangers, ok := v.strangerBytes()
	if len(k.phases) > 0 || !ok {
		return
	}
	if old, unowned := b[v.GPU], float64(v.Used)-strangers; !old.known || unowned < old.unowned {
		b[v.GPU] = baseline{known: true, unowned: unowned, strangers: strangers, reserved: v.WithReserved}
	}
}

// doubt says why memory beyond the baseline may be someone else's, or is empty.
func (b baseline) doubt(k *knowledge, v *view) problem {
	strangers, _ := v.strangerBytes()
	switch {
	case !b.reserved && b.unowned > largestIdleUse:
		return problem{
			fmt.Sprintf("%s of %s was in use before the run by no process that can be seen from here", words.Bytes(b.unowned), v.GPU),
			"Run on a GPU with no other tenant; gpusoak run idle-holders says who has it open.",
		}
	case strangers != b.strangers:
		return problem{"other processes changed their use of " + v.GPU + " during the run", "Run on a GPU with no other tenant."}
	case k.Header.Nested:
		return problem{
			"memory on " + v.GPU + " is unaccounted for, but gpusoak ran in a container, from which other tenants of the GPU are hidden",
			"Run gpusoak in the host's PID namespace.",
		}
	}
	return problem{}
}

// measures reports whether a poll from the host has the device's memory and a list to set it against.
func (e *evidence) measures(v *view) bool {
	if v == nil || v.Vantage != record.Host || !e.usable(v) {
		return false
	}
	if v.Memory.Error != "" {
		e.hurdle = callProblem(record.MemoryCall, v.Memory)
		return false
	}
	if _, ok := v.strangerBytes(); !ok {
		e.obstacle = noFigures
		return false
	}
	return true
}

var noBaseline = problem{"the GPU's memory was not read before the load began", "See the driver-health finding."}
