package proc

// Limits are a process's soft limits. Unknown is none.
type Limits struct {
	Descriptors  int64
	AddressSpace int64 // bytes
}

// Limits reads those of any user's process.
func (f FS) Limits(pid int) (Limits, error) {
	data, err := f.read(pid, "limits")
	return Limits{Descriptors: field(data, "Max open files"), AddressSpace: field(data, "Max address space")}, err
}
