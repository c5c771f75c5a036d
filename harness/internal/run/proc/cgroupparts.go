package proc

import (
	"fmt"
	"path/filepath"
)

// CgroupParts splits a control group's memory by kind, in bytes.
type CgroupParts struct {
	// WorkingSet is its use without inactive page cache, as kubectl top and docker stats give it.
	WorkingSet int64
	Anonymous  int64
	Shared     int64 // shared memory and tmpfs files
	ActiveFile int64 // page cache that has been used lately
	// Kernel has its socket buffers, pipes, page tables and stacks. Version 1 cannot
	// leave the kernel's caches out of it, so there NodeCaches has those of the whole node.
	Kernel, NodeCaches int64
}

// Parts reads the group.
func (c Cgroup) Parts() (CgroupParts, error) {
	names := cgroupNames[c.Version]
	used := number(readOrNil(c.dir, names.usage))
	stat := readOrNil(c.dir, "memory.stat")
	if used == Unknown || stat == nil {
		return CgroupParts{}, fmt.Errorf("%s cannot be read", filepath.Join(c.dir, "memory.stat"))
	}
	// Older kernels lack some of the keys.
	sum := func(keys ...string) (total int64) {
		for _, key := range keys {
			total += max(0, field(stat, key))
		}
		return total
	}
	parts := CgroupParts{WorkingSet: max(0, used-sum(names.inactive))}
	if c.Version == 1 {
		parts.Anonymous = sum("total_rss ")
		parts.Shared = sum("total_shmem ")
		parts.ActiveFile = sum("total_active_file ")
		parts.Kernel = max(0, number(readOrNil(c.dir, "memory.kmem.usage_in_bytes"))) +
			max(0, number(readOrNil(c.dir, "memory.kmem.tcp.usage_in_bytes")))
		parts.NodeCaches = max(0, field(readOrNil(string(c.fs), "proc/meminfo"), "SReclaimable:")) << 10
		return parts, nil
	}
	parts.Anonymous = sum("anon ")
	parts.Shared = sum("shmem ")
	parts.ActiveFile = sum("active_file ")
	// The total "kernel" came with Linux 5.18. Before that, pipes and some buffers are in no key.
	listed := sum("kernel_stack ", "pagetables ", "percpu ", "slab_unreclaimable ")
	parts.Kernel = max(listed, sum("kernel ")-sum("slab_reclaimable ")) + sum("sock ")
	return parts, nil
}
