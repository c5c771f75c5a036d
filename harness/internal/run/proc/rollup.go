package proc

// Rollup is a process's memory in KiB, counted exactly from its page tables.
type Rollup struct {
	// Anonymous is resident or in swap.
	Anonymous int64
	// Freed is the part of that which the process has told the kernel it may take back.
	Freed int64
	// Private is the part of that which no other process maps.
	Private int64
	// AnonymousShare and SharedShare divide each page among the processes that
	// map it. They are Unknown before Linux 5.3.
	AnonymousShare, SharedShare int64
}

// Rollup reads smaps_rollup, which stalls the process as smaps does. Linux has it from 4.14
// on; before that the error is ErrGone.
func (f FS) Rollup(pid int) (Rollup, error) {
	data, err := f.read(pid, "smaps_rollup")
	if err != nil {
		return Rollup{}, err
	}
	resident := field(data, "Anonymous:")
	if resident == Unknown {
		return Rollup{}, ErrGone // it has given up its address space
	}
	rollup := Rollup{
		Anonymous:      resident + max(0, field(data, "Swap:")),
		Freed:          max(0, field(data, "LazyFree:")),
		AnonymousShare: field(data, "Pss_Anon:"),
		SharedShare:    field(data, "Pss_Shmem:"),
	}
	if rollup.AnonymousShare != Unknown {
		// Private_Dirty has files' pages too, and the share is never less than what is private.
		rollup.Private = min(field(data, "Private_Dirty:"), rollup.AnonymousShare)
		rollup.AnonymousShare += max(0, field(data, "SwapPss:"))
	}
	return rollup, nil
}
