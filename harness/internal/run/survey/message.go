// Package survey calls every read-only NVML function, and records its answer, its latency and what
// it keeps. The calls are made in a child process, which is replaced when one of them hangs or kills it.
package survey

import (
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

// Role is the argument that makes the gpusoak binary the process that makes the calls.
const Role = "__survey"

// task is a line of JSON that asks the child to call one function.
type task struct {
	Function int    // its index in the table
	GPU      string // empty for a function that takes no device
	Peer     string
	// Repeat is for how long to call it again and again. Zero asks for one call, and its answer.
	Repeat time.Duration
}

// reply is a line of JSON from the child. The first three fields are news of a task under way.
type reply struct {
	// Preparing names a function that is called for the task's sake, such as nvmlInit.
	Preparing string `json:",omitempty"`
	// Calling says that the task's own function is next.
	Calling bool `json:",omitempty"`
	// Stuck says that one call has taken a second so far.
	Stuck bool `json:",omitempty"`

	Answer *record.CallAnswer `json:",omitempty"`
	Cost   *record.CallCost   `json:",omitempty"`
	// Error says why NVML could not be started.
	Error string `json:",omitempty"`
	// Spent is set when the child has leaked so much that it should make no more calls.
	Spent bool `json:",omitempty"`
}

func (r *reply) endsTask() bool { return r.Preparing == "" && !r.Calling && !r.Stuck }
