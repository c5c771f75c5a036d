package checks

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
)

const (
	// largestIdleUse is more than an empty GPU uses beyond what the driver reserves.
	largestIdleUse = 256 * catalog.MiB
	// perProcessSlack is what a device may use for each process beyond that process's
	// own figure. It was measured at 6 MiB, and other cards may differ.
	perProcessSlack = 16 * catalog.MiB
	// baselinePolls covers the second for which a node is observed before its load.
	baselinePolls = 7
)

var noBaseline = reason{"the GPU's memory was not read before the load began", seeDriverHealth}

// baseline is a GPU's memory before the run put any load on it.
type baseline struct {
	known bool
	// unownedBytes is the used memory, less what the listed processes have.
	unownedBytes float64
	tenantBytes  float64
	// withReserved is set if unownedBytes includes what the driver reserves.
	withReserved bool
	// emptyBeforeTrial is set if the GPU was empty until the run tried a context on it.
	// What no process owns is then that context's, which the driver has kept.
	emptyBeforeTrial bool
	// resumptions is how often the run had been resumed.
	resumptions int
}

// baselines has each GPU's first few polls before any phase, sorted by unowned memory.
type baselines map[string][]baseline

// of gives the median. A process that starts or ends between the calls of one
// poll puts that poll off by all of its memory, in either direction.
func (b baselines) of(gpu string) baseline {
	polls := b[gpu]
	if len(polls) == 0 {
		return baseline{}
	}
	return polls[(len(polls)-1)/2]
}

func (b baselines) add(run *state.Run, poll *state.Poll) {
	if b.of(poll.GPU).resumptions != run.Resumptions() {
		delete(b, poll.GPU) // the node may have rebooted since
	}
	tenantBytes, available := poll.TenantBytes()
	if run.PhasesBegun() || !available || len(b[poll.GPU]) == baselinePolls {
		return
	}
	b[poll.GPU] = append(b[poll.GPU], baseline{
		known:        true,
		unownedBytes: float64(poll.Used) - tenantBytes,
		tenantBytes:  tenantBytes,
		withReserved: poll.WithReserved,
		resumptions:  run.Resumptions(),

		emptyBeforeTrial: wasEmptyBeforeTrial(run, poll.GPU),
	})
	slices.SortStableFunc(b[poll.GPU], func(x, y baseline) int { return cmp.Compare(x.unownedBytes, y.unownedBytes) })
}

// wasEmptyBeforeTrial is false where a tenant may have come unseen since then.
func wasEmptyBeforeTrial(run *state.Run, gpu string) bool {
	if run.Resumptions() > 0 || run.Header().Nested {
		return false
	}
	return slices.ContainsFunc(run.Header().UsedBeforeTrial, func(used record.Share) bool {
		return used.Name == gpu && used.Amount <= largestIdleUse
	})
}

// hasHiddenTenant reports whether more was in use than the listed processes and an empty GPU explain.
func (b baseline) hasHiddenTenant() bool {
	return !b.withReserved && !b.emptyBeforeTrial && b.unownedBytes > largestIdleUse
}

// doubt gives a reason if memory beyond the baseline may belong to a tenant.
func (b baseline) doubt(run *state.Run, poll *state.Poll) reason {
	tenantBytes, _ := poll.TenantBytes()
	switch {
	case numaDoubt(run, poll.GPU).given():
		return numaDoubt(run, poll.GPU)
	case !b.known:
		return noBaseline
	case b.hasHiddenTenant():
		return reason{
			fmt.Sprintf("%s of %s was in use before the run by no process that can be seen from here",
				words.Bytes(b.unownedBytes), poll.GPU),
			"Run on a GPU with no other tenant; gpusoak run idle-holders says who has it open.",
		}
	case tenantBytes != b.tenantBytes:
		return reason{"other processes changed their use of " + poll.GPU + " during the run", useEmptyGPU}
	case run.Header().Nested:
		return reason{"memory on " + poll.GPU + " is unaccounted for" + tenantsHidden, useHostPIDs}
	}
	return reason{}
}

// numaDoubt gives a reason if a GPU's memory is a NUMA node. nvml.h warns that its used memory is
// then the kernel's figure, which has what ended processes left and what the system borrowed.
func numaDoubt(run *state.Run, uuid string) reason {
	for _, gpu := range run.Header().Node.GPUs {
		if gpu.UUID == uuid && gpu.NUMA {
			return reason{
				"the memory of " + uuid + " does not add up, but it is a NUMA node, " +
					"whose pages the kernel may keep after a process ends or use for itself",
				leaveCheckOut,
			}
		}
	}
	return reason{}
}
