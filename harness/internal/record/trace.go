package record

import (
	"fmt"
	"path"
)

// The kinds of event that tell what was traced of an agent.
const (
	// AgentTraced says in which way one of its programs is traced.
	AgentTraced EventKind = "agent-traced"
	// AgentUntraced says what of it could not be traced, and why.
	AgentUntraced EventKind = "agent-untraced"
	// WrapperUntraced is the same for a process that has only been seen to start traced ones.
	WrapperUntraced EventKind = "wrapper-untraced"
)

// SitesSuffix follows an agent's name in the file of its pprof profile of sites.
const SitesSuffix = "-sites.pb.gz"

// Way is a way of tracing allocations.
type Way string

// The ways.
const (
	Native Way = "native"
	Python Way = "python"
	Go     Way = "go"
)

// Site introduces a stack that allocates, before its first reading. A resumed run numbers them anew.
type Site struct {
	ID  int `json:"id"`
	Way Way `json:"way"`
	// Mapped is set for a native site that calls mmap.
	Mapped bool `json:"mapped,omitempty"`
	// Stack has the innermost frame first.
	Stack []Frame `json:"stack"`
}

// Frame is one call of a stack, with as much as the program's files say of it.
type Frame struct {
	Function string `json:"function,omitempty"`
	File     string `json:"file,omitempty"`
	Line     int    `json:"line,omitempty"`
	// Module is the path of an executable or a library, and Offset the call's address as that file has it.
	Module string `json:"module,omitempty"`
	Offset uint64 `json:"offset,omitempty"`
	// Library is set for Python or Go code that is not the program's own.
	Library bool `json:"library,omitempty"`
}

// Name is the function's, or else the frame's place in its module, as in libfoo.so+0x1a2b.
func (f Frame) Name() string {
	switch {
	case f.Function != "":
		return f.Function
	case f.File != "":
		return fmt.Sprintf("%s:%d", path.Base(f.File), f.Line)
	case f.Module != "":
		return fmt.Sprintf("%s+%#x", path.Base(f.Module), f.Offset)
	}
	return "generated code"
}

// Heap is a reading of one process's sites, in one way. A site that it leaves out is as in the reading before.
type Heap struct {
	Agent int `json:"agent"`
	// Number tells the heaps of a run apart. A process gets new ones when it runs a new program.
	Number int `json:"number"`
	PID    int `json:"pid,omitempty"`
	Way    Way `json:"way"`
	// AtRest is set for a reading from late in a rest.
	AtRest  bool   `json:"at_rest,omitempty"`
	Changed []Live `json:"changed,omitempty"`
	// Tracer is the bytes that the tracing takes in the process.
	Tracer int64 `json:"tracer,omitempty"`
	// Ended is set, with no reading, once the heap is gone.
	Ended bool `json:"ended,omitempty"`
}

// Live is what one site holds, indexed by the constants below. It is an array because there are many.
type Live [4]int64

// The indexes of a Live. EarlyBytes are those that were allocated in the first
// quarter of the run after its warm-up. Only the native way knows them.
const (
	SiteID = iota
	LiveBytes
	LiveBlocks
	EarlyBytes
)

// Activity has the running totals of what a traced or sped-up agent has done, where they have changed.
// They start from zero again in a resumed run.
type Activity struct {
	Agent int `json:"agent"`
	// Calls are by NVML function. FirstGPU has those among them that had the same first argument as
	// the function's first call, so that a poll of several GPUs counts once.
	Calls    []Share `json:"calls,omitempty"`
	FirstGPU []Share `json:"first_gpu,omitempty"`
	// Work is by the names below.
	Work []Share `json:"work,omitempty"`
}

// The kinds of work that an Activity counts.
const (
	// Waits are those that ran to their time-out, and WaitedMillis is their sum by the agent's clock.
	Waits        = "waits"
	WaitedMillis = "waited_ms"
	// Allocations are the ledger's. UnpacedAllocations are those of Go and of a Python
	// process, which are not counted in the same way before and after the clock speeds up.
	Allocations        = "allocations"
	UnpacedAllocations = "unpaced_allocations"
	// WallClockReads are the times that it asked libc for the time of day.
	WallClockReads = "wall_clock_reads"
	// Transfers are system calls that read or write.
	Transfers = "transfers"
)

// SpeedUp says that an agent's timers run fast from now on, and what its pace was until now.
type SpeedUp struct {
	Agent int `json:"agent"`
	// Usual has each total of an Activity's FirstGPU and Work that rose at a regular pace.
	Usual []Pace `json:"usual,omitempty"`
}

// Pace is how fast a running total rises.
type Pace struct {
	Name      string  `json:"name"`
	PerSecond float64 `json:"per_second"`
}
