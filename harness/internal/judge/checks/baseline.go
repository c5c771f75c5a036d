package checks

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
)

const (
	// largestIdleUse is more than an empty GPU uses beyond what the driver reserves.
	largestIdleUse = 256 << 20
	// baselinePolls covers the second for which a node is observed before its load.
	baselinePolls = 7
)

// baseline is a GPU's memory before the run put any load on it.
type baseline struct {
	known     bool
	unowned   float64 // used, less what the listed processes have
	strangers float64
	segment   int  // how often the run had been resumed
	reserved  bool // unowned includes what the driver reserves
}

// baselines has the first few polls of each GPU, before any phase of the segment, in order of unowned memory.
type baselines map[string][]baseline

// of gives the middle one, as a process that starts or ends between the calls
// of a poll puts that poll off by all its memory, either way.
func (b baselines) of(gpu string) baseline {
	polls := b[gpu]
	if len(polls) == 0 {
		return baseline{}
	}
	return polls[(len(polls)-1)/2]
}

func (b baselines) take(k *knowledge, v *view) {
	strangers, ok := v.strangerBytes()
	if b.of(v.GPU).segment != len(k.cold) {
		delete(b, v.GPU) // the node may have rebooted since
	}
	if k.underWay || !ok || len(b[v.GPU]) == baselinePolls {
		return
	}
	b[v.GPU] = append(b[v.GPU], baseline{known: true, segment: len(k.cold), unowned: float64(v.Used) - strangers, strangers: strangers, reserved: v.WithReserved})
	slices.SortStableFunc(b[v.GPU], func(x, y baseline) int { return cmp.Compare(x.unowned, y.unowned) })
}

// doubt says why memory beyond the baseline may be someone else's, or is empty.
func (b baseline) doubt(k *knowledge, v *view) problem {
	strangers, _ := v.strangerBytes()
	switch {
	case !b.known:
		return noBaseline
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
	if !e.answered(record.MemoryCall, v.Memory) {
		return false
	}
	if _, ok := v.strangerBytes(); !ok {
		e.obstacle = noFigures
		return false
	}
	return true
}

var noBaseline = problem{"the GPU's memory was not read before the load began", "See the driver-health finding."}
