package record

import (
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
)

// Process introduces a process of an agent's tree, before its first reading.
// It is written again under the same ID when the process runs a new program.
type Process struct {
	ID      int    `json:"id"`
	Agent   int    `json:"agent"`
	PID     int    `json:"pid"`
	Start   uint64 `json:"start"` // clock ticks since boot
	Command string `json:"command"`
	// Parent is the ID of its parent, or zero if that is not in the tree.
	Parent int `json:"parent,omitempty"`
	// Forked is set when it runs its parent's program, and so began with the parent's pages.
	Forked bool `json:"forked,omitempty"`
	// Exec is set when the row is written again because it ran a new program, and not for a new name alone.
	Exec bool `json:"exec,omitempty"`
	// Heir is set when it has become the agent's first process with no restart, as a daemon does.
	Heir bool `json:"heir,omitempty"`
}

// Tick is one round of samples. A process that is in neither list has the same
// reading as at the tick before. Now and then a tick has all readings, changed or not.
type Tick struct {
	Changed []Reading `json:"changed,omitempty"`
	Gone    []int     `json:"gone,omitempty"`
	// Exits has the processes that have just ended or become zombies, as far as the kernel says how.
	Exits []Exit `json:"exits,omitempty"`
}

// Exit is how a process of an agent ended.
type Exit struct {
	// ID is zero for one that was too brief to be sampled.
	ID     int    `json:"id,omitempty"`
	Agent  int    `json:"agent"`
	Code   int    `json:"code,omitempty"`
	Signal string `json:"signal,omitempty"`
}

// Succeeded reports whether the process exited with 0.
func (e Exit) Succeeded() bool { return e.Code == 0 && e.Signal == "" }

// Crashed reports whether a fault of its own ended the process.
func (e Exit) Crashed() bool {
	return slices.Contains([]string{"SIGSEGV", "SIGBUS", "SIGABRT", "SIGILL", "SIGFPE", "SIGSYS", "SIGTRAP"}, e.Signal)
}

// WasAskedToEnd reports whether it ended by one of the signals with which programs are stopped in order.
func (e Exit) WasAskedToEnd() bool {
	// A program that catches the signal exits with 128 and its number.
	const interrupted, terminated = 130, 143
	return slices.Contains([]string{"SIGTERM", "SIGINT", "SIGHUP"}, e.Signal) ||
		e.Code == interrupted || e.Code == terminated
}

// Reading is one process at one tick, indexed by the constants below. It is an
// array because these make up most of a long record.
type Reading [10]int64

// The indexes of a Reading. Memory is in KiB.
const (
	ProcessID = iota
	RSS
	Anonymous
	File
	Shared
	Swap
	Descriptors
	Threads
	CPUMillis
	State
)

// Unknown stands for a value that could not be read.
const Unknown = -1

// The values of a Reading's State.
const (
	Alive = iota
	Zombie
	Stopped
)

// Cgroup is the memory of the control group that an agent is in.
type Cgroup struct {
	Agent int   `json:"agent"`
	Bytes int64 `json:"bytes"`           // without page cache that can be dropped
	Limit int64 `json:"limit,omitempty"` // zero is none
}

// Gauge is one sample of a metric of an agent's whole tree. It carries any metric
// that has no place in a Reading, so a new one needs no change to the format.
// Value must be finite: JSON has no NaN, and a row that cannot be written ends the record.
type Gauge struct {
	Agent  int                `json:"agent"`
	Metric catalog.MetricName `json:"metric"`
	Value  float64            `json:"value"`
}

// Count adds events of a trigger that an agent went through. It carries any
// trigger that has no rows of its own, as workers and scrapes do.
type Count struct {
	Agent   int                 `json:"agent"`
	Trigger catalog.TriggerName `json:"trigger"`
	Events  float64             `json:"events"`
}

// Detail is an occasional breakdown of what an agent holds, which shows where it grows.
type Detail struct {
	Agent       int     `json:"agent"`
	Mappings    []Share `json:"mappings,omitempty"`    // bytes by kind or file
	Descriptors []Share `json:"descriptors,omitempty"` // by kind
	Families    []Share `json:"families,omitempty"`    // series by metric family
	Labels      []Share `json:"labels,omitempty"`      // distinct values by label
	Functions   []Share `json:"functions,omitempty"`   // heap bytes in use by allocating function

	// Life changes when the agent's memory begins anew, and counts from 1 again in a
	// resumed run. Age is the time since it changed. Both are zero in older records.
	Life int    `json:"life,omitempty"`
	Age  Millis `json:"age,omitempty"`
	// AtRest is set for a row from the end of a repeat or of the run.
	AtRest bool `json:"at_rest,omitempty"`
}

// Share is a named part of a total.
type Share struct {
	Name   string `json:"name"`
	Amount int64  `json:"amount"`
}

// Sum adds shares up.
func Sum(shares []Share) (total int64) {
	for _, share := range shares {
		total += share.Amount
	}
	return total
}

// Library is the Agent of figures that the injected library wrote to the workers' output.
const Library = -1

// Figures are values of processes, or of GPUs, that an agent published.
type Figures struct {
	Agent int `json:"agent"`
	// Utilization is set for percentages; otherwise the values are bytes.
	Utilization bool `json:"utilization,omitempty"`
	// Whole is set when these are all the processes that the agent knows of,
	// as on a metrics page; a log gives only the lines that are new.
	Whole  bool     `json:"whole,omitempty"`
	Values []Figure `json:"values"`
	// Line names the kind of line that they are from, where a pattern matches several.
	Line string `json:"line,omitempty"`

	// OfGPUs is set when GPUs has the values, in place of Values.
	OfGPUs bool        `json:"of_gpus,omitempty"`
	GPUs   []GPUFigure `json:"gpus,omitempty"`
}

// GPUFigure is an agent's value for one GPU.
type GPUFigure struct {
	// GPU is the UUID of a GPU of the run. Any other is named as the agent names it, by UUID or index.
	GPU   string  `json:"gpu"`
	Value float64 `json:"value"`
	// NoNumber is set in place of a value that is NaN, infinite or other text.
	NoNumber bool `json:"no_number,omitempty"`
}

// Figure is an agent's value for one PID.
type Figure struct {
	PID   uint32  `json:"pid"`
	Value float64 `json:"value"`
}
