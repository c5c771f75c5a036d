package state

import (
	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

// The parts of a working set.
const (
	AnonymousPart = "anonymous memory"
	SharedPart    = "shared memory and tmpfs"
	KernelPart    = "kernel memory"
	CachePart     = "active page cache"
	OtherPart     = "kernel caches and the rest"
)

// splitWorkingSet gives parts that add up to the working set, although the kernel's counters lag each in its own way.
func splitWorkingSet(c *record.Container) []record.Share {
	parts := []record.Share{
		{Name: AnonymousPart, Amount: c.Anonymous},
		{Name: SharedPart, Amount: c.Shared},
		{Name: KernelPart, Amount: c.Kernel},
		{Name: CachePart, Amount: c.ActiveFile},
		{Name: OtherPart, Amount: c.WorkingSet},
	}
	left := c.WorkingSet
	for i := range parts {
		parts[i].Amount = max(0, min(parts[i].Amount, left))
		left -= parts[i].Amount
	}
	return parts
}

// addOldCgroup serves the records that have no holding rows, and so do not say whose
// a cgroup is. One that begins no larger than the agent is taken for the agent's own.
func (a *Agent) addOldCgroup(now record.Millis, cgroup *record.Cgroup) {
	const kernelAllowance = 32 * catalog.MiB
	var resident int64
	for _, p := range a.processes {
		resident += p.Bytes()
	}
	samples := a.parts[WorkingSet]
	isOwn := samples.Count() > 0 || a.status.Ticks == 1 && cgroup.Bytes <= resident+kernelAllowance
	if isOwn {
		samples.add(now.Hours(), float64(cgroup.Bytes))
	}
}
