package state

import (
	"maps"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

// mostTenants is how many tenants are remembered before those that have left
// the GPUs are forgotten. It is more than a node runs at once.
const mostTenants = 1024

// tenants are the GPU processes that are not our workers.
type tenants struct {
	byPID map[uint32]tenant
	// previous has the host's last process list of each GPU.
	previous map[string]tenantList
	// lastBusy is when a tenant last used each GPU.
	lastBusy map[string]record.Millis
}

type tenant struct {
	record.Tenant
	describedAt record.Millis
}

type tenantList struct {
	at     record.Millis
	listed []record.Listed
}

func newTenants() tenants {
	return tenants{
		byPID:    map[uint32]tenant{},
		previous: map[string]tenantList{},
		lastBusy: map[string]record.Millis{},
	}
}

// Tenant gives the latest description of a PID. It is zero if there is none.
func (r *Run) Tenant(pid uint32) record.Tenant { return r.tenants.byPID[pid].Tenant }

// TenantBusySince reports whether a tenant has used a GPU at or after a time.
func (r *Run) TenantBusySince(gpu string, since record.Millis) bool {
	return r.tenants.lastBusy[gpu] >= since
}

func (r *Run) addTenant(row *record.Tenant) {
	r.tenants.byPID[row.PID] = tenant{Tenant: *row, describedAt: r.Now()}
	// A live process has been given the PID, so it does not belong to an ended worker any more.
	if !row.Absent {
		delete(r.workers.endedByHostPID, row.PID)
	}
}

// resume forgets the processes, as the node may have rebooted.
func (all *tenants) resume() {
	clear(all.byPID)
	clear(all.previous)
}

// followTenants takes a poll from the host, and notes in it what changed since the one before.
func (r *Run) followTenants(poll *Poll) {
	all := &r.tenants
	for _, sample := range poll.Samples {
		busy := sample.ShowsWork() && PossiblePID(sample.PID)
		// A sample is older than its poll, so it may be of a worker that has just gone.
		if busy && r.Identify(sample.PID, nil, poll.From-driverLag).Worker == nil {
			all.lastBusy[poll.GPU] = poll.To
		}
	}
	before, polledBefore := all.previous[poll.GPU]
	all.previous[poll.GPU] = tenantList{at: poll.To, listed: poll.tenants}
	if !polledBefore {
		return
	}
	poll.sincePrevious = poll.To - before.at
	for _, listed := range poll.tenants {
		if all.byPID[listed.PID].Agent {
			continue // an agent's use of the GPU is no job's load
		}
		at := indexOfPID(before.listed, listed.PID)
		if at < 0 {
			poll.newTenants++
		}
		if at < 0 || listed.Bytes > before.listed[at].Bytes {
			poll.tenantGrew = true
		}
	}
	if len(all.byPID) > mostTenants {
		all.forgetUnlisted(poll.From)
	}
}

func indexOfPID(list []record.Listed, pid uint32) int {
	return slices.IndexFunc(list, func(listed record.Listed) bool { return listed.PID == pid })
}

// forgetUnlisted loses nothing, because a tenant that comes back is described again.
func (all *tenants) forgetUnlisted(describedBefore record.Millis) {
	onAGPU := map[uint32]bool{}
	for _, list := range all.previous {
		for _, listed := range list.listed {
			onAGPU[listed.PID] = true
		}
	}
	maps.DeleteFunc(all.byPID, func(pid uint32, known tenant) bool {
		return !onAGPU[pid] && known.describedAt < describedBefore
	})
}
