package proc

// Limits are a process's soft limits. Unknown is none.
type Limits struct {
	Descriptors int64
	// AddressSpace and Data are in bytes. UsedData is what counts against the second, and is read only if that is set.
	AddressSpace, Data, UsedData int64
}

// Limits reads those of any user's process.
func (f FS) Limits(pid int) (Limits, error) {
	data, err := f.read(pid, "limits")
	limits := Limits{
		Descriptors:  field(data, "Max open files"),
		AddressSpace: field(data, "Max address space"),
		Data:         field(data, "Max data size"),
	}
	if limits.Data > 0 {
		status, _ := f.read(pid, "status") // a process that has ended uses none
		limits.UsedData = max(0, field(status, "VmData:")) << 10
	}
	return limits, err
}

// TaskLimit gives the most threads that the container of a process may have, or Unknown.
func (f FS) TaskLimit(pid int) int64 {
	mount := f.path(pid, "root/sys/fs/cgroup")
	// The first is the place in cgroup v2.
	return max(number(readOrNil(mount, "pids.max")), number(readOrNil(mount, "pids/pids.max")))
}
