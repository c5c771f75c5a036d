package inventory

import "github.com/gpusoak/gpusoak/harness/internal/record"

// takeLimits looks at a process's limits whenever its use reaches a new high, as it may change them itself.
func (v *Inventory) takeLimits(a *agent) {
	var tasks int64
	for i := range a.Processes {
		process := &a.Processes[i]
		tasks += process.Threads
		known := a.known[process.ID]
		if process.Descriptors <= known.mostDescriptors && process.Size <= known.mostSize {
			continue
		}
		limits, err := v.Proc.Limits(process.PID)
		v.failed(a, "its limits", err)
		v.noteHigh(process.ID, record.OpenFiles, process.Descriptors, limits.Descriptors, &known.mostDescriptors)
		v.noteHigh(process.ID, record.AddressSpace, process.Size, limits.AddressSpace, &known.mostSize)
		v.noteHigh(process.ID, record.DataSize, limits.UsedData, limits.Data, &known.mostData)
	}
	if first := &a.Processes[0]; a.Cgroup != nil && tasks > a.mostTasks {
		v.noteHigh(first.ID, record.Tasks, tasks, v.Proc.TaskLimit(first.PID), &a.mostTasks)
	}
}

// takeTmpfsLimit looks at the file system in memory of which the agent's files take the largest part.
func (v *Inventory) takeTmpfsLimit(a *agent) {
	used := map[uint64]int64{} // by device
	var fullest, room int64
	for _, file := range a.files.byID {
		if file.Room == 0 {
			continue
		}
		used[file.ID.Device] += file.Bytes
		bytes := used[file.ID.Device]
		if room == 0 || float64(bytes)/float64(file.Room) > float64(fullest)/float64(room) {
			fullest = bytes
			room = file.Room
		}
	}
	v.noteHigh(a.Processes[0].ID, record.Tmpfs, fullest, room, &a.mostTmpfs)
}

// noteHigh records a use that is over half of its limit and over the most so far, which it updates.
func (v *Inventory) noteHigh(id int, resource record.Resource, used, limit int64, most *int64) {
	if used > *most && limit > 0 && 2*used > limit {
		v.Append(record.Row{Ceiling: &record.Ceiling{ID: id, Resource: resource, Used: used, Limit: limit}})
	}
	*most = max(*most, used)
}
