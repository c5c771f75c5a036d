// Package observer polls NVML from a child process, and supervises that child.
// NVML can hang, crash or leak, and a process can load only one copy of it, so
// it never runs in gpusoak's own. This is the only user of go-nvml.
package observer

import (
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

// Role is the argument that makes the gpusoak binary an observer.
const Role = "__observer"

// Facts is what NVML says of the node.
type Facts struct {
	Driver, CUDA string
	GPUs         []result.GPU
	// Used has the bytes in use by UUID, where the driver leaves out what it reserves.
	Used []record.Share `json:",omitempty"`
	// Faults are of the GPUs that are lost or broken, which are not among GPUs.
	Faults []record.Event `json:",omitempty"`
	// Forbidden counts the GPUs that this process may not open.
	Forbidden int `json:",omitempty"`
}

// Request is a line of JSON that tells the child what to poll. A later one changes the interval.
type Request struct {
	GPUs     []string
	Interval time.Duration
	// ListsOnly asks for the process lists of every GPU, which are cheap, and for nothing else.
	ListsOnly bool `json:",omitempty"`
}

// Message is a line of JSON from the child, with one field set. Facts comes before any poll.
type Message struct {
	Facts *Facts           `json:",omitempty"`
	Poll  *TimedPoll       `json:",omitempty"`
	Self  *record.Observer `json:",omitempty"`
	Event *record.Event    `json:",omitempty"`
	Stuck *StuckCall       `json:",omitempty"`
}

// TimedPoll has readings of record.Monotonic, which the supervisor turns into the run's time.
type TimedPoll struct {
	record.Poll
	Began, Ended time.Duration
}

// StuckCall says, each second, that an NVML call has still not returned.
type StuckCall struct {
	Call    string
	Seconds int
}
