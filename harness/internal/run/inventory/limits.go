package inventory

import "github.com/gpusoak/gpusoak/harness/internal/record"

// takeLimits looks at a process's limits whenever its use reaches a new high, as it may change them itself.
func (v *Inventory) takeLimits(a *agent) {
	for i := range a.Processes {
		process := &a.Processes[i]
		known := a.known[process.ID]
		if process.Descriptors <= known.mostDescriptors && process.Size <= known.mostSize {
			continue
		}
		limits, err := v.Proc.Limits(process.PID)
		v.failed(a, "its limits", err)
		noteHigh := func(resource record.Resource, used, limit int64, most *int64) {
			if used > *most && limit > 0 && 2*used > limit {
				ceiling := record.Ceiling{ID: process.ID, Resource: resource, Used: used, Limit: limit}
				v.Append(record.Row{Ceiling: &ceiling})
			}
			*most = max(*most, used)
		}
		noteHigh(record.OpenFiles, process.Descriptors, limits.Descriptors, &known.mostDescriptors)
		noteHigh(record.AddressSpace, process.Size, limits.AddressSpace, &known.mostSize)
	}
}
