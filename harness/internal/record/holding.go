package record

import "github.com/gpusoak/gpusoak/harness/internal/catalog"

// HeldMemory is what an agent's memory is judged by. As the Metric of an event, it marks a part
// of a Holding that could not be read.
const HeldMemory catalog.MetricName = "held_memory"

// Holding is what an agent holds that its ticks miss, or count twice. It is
// written when that changes, and replaces the one before, apart from Measured.
type Holding struct {
	Agent int `json:"agent"`
	// Measured has the processes whose page tables were read since the last row.
	Measured []Measured `json:"measured,omitempty"`
	// Shared is the bytes of shared memory that its processes map, with each page counted
	// once and without MemoryFiles. It is nil when the ticks' figure is the best there is.
	Shared *int64 `json:"shared,omitempty"`
	// MemoryFiles are in memfds, tmpfs and System V segments. DiskFiles are the others that it writes.
	MemoryFiles []Share `json:"memory_files,omitempty"`
	DiskFiles   []Share `json:"disk_files,omitempty"`
	// Scratch is the bytes of tmpfs files that may be anyone's. It is given when gpusoak
	// could not hear which files the agent closes.
	Scratch int64 `json:"scratch,omitempty"`
	// Runtime names the garbage-collected runtime of its largest process, such as Go. It is empty for any other.
	Runtime string `json:"runtime,omitempty"`
	// Container is given for an agent that has a container to itself.
	Container *Container `json:"container,omitempty"`
}

// Measured is a process's anonymous and swapped memory, counted exactly, in KiB.
type Measured struct {
	ID        int   `json:"id"`
	Anonymous int64 `json:"anonymous"`
	// Copies is the part of that which is counted in another process too, as after a fork,
	// or that the process has told the kernel it may take back (MADV_FREE).
	Copies int64 `json:"copies,omitempty"`
}

// Container is the memory of a container's control group, in bytes.
type Container struct {
	// WorkingSet is its use without inactive page cache, as kubectl top and docker stats give it.
	WorkingSet int64 `json:"working_set"`
	Anonymous  int64 `json:"anonymous"`
	Shared     int64 `json:"shared"`
	ActiveFile int64 `json:"active_file"`
	// Kernel includes the kernel's caches under cgroup v1. NodeCaches then has those of the whole node.
	Kernel     int64 `json:"kernel"`
	NodeCaches int64 `json:"node_caches,omitempty"`
}

// Resource is something that a process can run out of.
type Resource string

// The resources of a Ceiling. All but descriptors and tasks are in bytes.
const (
	OpenFiles    Resource = "descriptors"
	AddressSpace Resource = "address-space"
	DataSize     Resource = "data"
	// Tasks are the threads of a container's processes, and Tmpfs is the agent's files in one file system.
	Tasks Resource = "tasks"
	Tmpfs Resource = "tmpfs"
	// PeakResident is the kernel's high-water mark, which has the peaks between two samples.
	// Its limit is the agent's, in the header.
	PeakResident Resource = "peak-resident"
)

// Ceiling is a new high in a process's use of a resource, once that is over half of its limit.
type Ceiling struct {
	ID       int      `json:"id"` // of the process
	Resource Resource `json:"resource"`
	Used     int64    `json:"used"`
	Limit    int64    `json:"limit"`
}
