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
}

// order tells the child what to poll. A later one replaces it.
type order struct {
	GPUs     []string
	Interval time.Duration
}

// message is a line from the child, with one field set. The first is Facts.
type message struct {
	Facts *Facts           `json:",omitempty"`
	Poll  *timedPoll       `json:",omitempty"`
	Self  *record.Observer `json:",omitempty"`
	Event *record.Event    `json:",omitempty"`
	Stuck *stuck           `json:",omitempty"`
}

// timedPoll has the monotonic clock's readings, which the supervisor converts.
type timedPoll struct {
	record.Poll
	Began, Ended time.Duration
}

// stuck says, each second, that a call has still not returned.
type stuck struct {
	Call    string
	Seconds int
}
