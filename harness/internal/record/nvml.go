package record

import "strings"

// The vantages from which NVML is observed.
const (
	Host      = "host"
	Inside    = "inside"
	Neighbour = "neighbour"
)

// The NVML calls of a poll.
const (
	ListCall        = "nvmlDeviceGetComputeRunningProcesses"
	UtilizationCall = "nvmlDeviceGetProcessUtilization"
	MemoryCall      = "nvmlDeviceGetMemoryInfo"
	RatesCall       = "nvmlDeviceGetUtilizationRates"
	XidCall         = "nvmlEventSetWait"
)

// The call errors that mean a lack of support or permission, not a fault.
const (
	NotSupported = "not supported"
	NoPermission = "no permission"
	NoSymbol     = "missing from the library"
)

// IsDeclined reports whether a call's error is one of those.
func IsDeclined(message string) bool {
	return message == NotSupported || message == NoPermission || message == NoSymbol
}

// The call errors whose cause is known. Each ends in NVML's number for it.
const (
	Lost         = "GPU is lost (15)"
	UnknownError = "Unknown Error (999)"
)

// SaysLost reports whether a text quotes NVML's answer that a GPU is lost.
func SaysLost(text string) bool { return strings.Contains(text, Lost) }

// The events of a GPU that gives no polls, or none of use. Their text names it, by UUID if NVML gave that.
const (
	// GPULost is one that answered GPU_IS_LOST, whether or not it is of the run.
	GPULost EventKind = "gpu-lost"
	// GPUBroken is one that NVML counts and cannot open, for another reason than permission.
	GPUBroken EventKind = "gpu-broken"
	// GPUUnseen is one of the run that a new observer was not shown.
	GPUUnseen EventKind = "gpu-unseen"
)

// SomeGPU stands for the name of a GPU when NVML does not say which.
const SomeGPU = "a GPU"

// LossOf is the event of a GPU for which a call answered GPU_IS_LOST.
func LossOf(gpu, call string) Event {
	return Event{Kind: GPULost, Text: gpu + " is lost: " + call + " answered " + Lost}
}

// The compute modes other than the default.
const (
	Exclusive  = "exclusive"
	Prohibited = "prohibited"
)

// Raced is the error of a call whose reply outgrew the size that NVML had just
// given for it. Churn makes that happen on a healthy driver.
const Raced = "the reply outgrew its buffer"

// NotAsked is the error of a call that was left out, in a run that needs only the process lists.
const NotAsked = "not asked"

// Unavailable is NVML's memory figure for "not available".
const Unavailable = ^uint64(0)

// Poll is NVML's raw answers about one GPU from one vantage.
type Poll struct {
	Vantage string `json:"vantage"`
	GPU     string `json:"gpu"`
	// From and To enclose the calls; the row's own time is when they arrived.
	From Millis `json:"from"`
	To   Millis `json:"to"`

	List      Call     `json:"list"`
	Processes []Listed `json:"processes,omitempty"`
	Graphics  []Listed `json:"graphics,omitempty"`
	MPS       []Listed `json:"mps,omitempty"`

	Utilization Call     `json:"utilization"`
	Since       uint64   `json:"since"` // Unix microseconds, as passed to the call
	Samples     []Sample `json:"samples,omitempty"`

	Memory Call   `json:"memory"`
	Used   uint64 `json:"used"`
	// WithReserved is set when only the first version of the memory call
	// exists, whose figure includes what the driver reserves.
	WithReserved bool `json:"with_reserved,omitempty"`

	Rates Call   `json:"rates"`
	Busy  uint32 `json:"busy"` // the device's utilization

	Xids bool `json:"xids,omitempty"` // the GPU's Xid events are being listened for
	// XidError is how the wait for them failed after the poll before.
	XidError string `json:"xid_error,omitempty"`
}

// Call is how one call went. Its answer means nothing when Error is set.
type Call struct {
	Micros int64  `json:"us"`
	Error  string `json:"error,omitempty"`
}

// Failed reports whether the call ended in an error that a healthy driver does not give.
func (c Call) Failed() bool {
	return c.Error != "" && c.Error != NotAsked && c.Error != Raced && !IsDeclined(c.Error)
}

// Listed is an entry of a process list.
type Listed struct {
	PID   uint32 `json:"pid"`
	Bytes uint64 `json:"bytes"`
}

// Sample is an entry of a utilization reply.
type Sample struct {
	PID    uint32 `json:"pid"`
	Stamp  uint64 `json:"stamp"` // Unix microseconds
	SM     uint32 `json:"sm"`
	Memory uint32 `json:"memory"`
}

// ShowsWork reports whether the sample has its process busy, by a percentage that can be true.
func (s Sample) ShowsWork() bool { return s.SM > 0 && s.SM <= 100 }

// Observer is an observer's reading of itself.
type Observer struct {
	Vantage     string `json:"vantage"`
	Life        int    `json:"life"`   // how often the observer has been started
	Native      int64  `json:"native"` // bytes of private memory outside the Go heap
	Descriptors int    `json:"fds"`
	Threads     int    `json:"threads"`
}

// Tenant describes a PID that the host's NVML listed and that is no worker. It
// is written at first sight and whenever the description changes.
type Tenant struct {
	PID       uint32 `json:"pid"`
	Start     uint64 `json:"start,omitempty"` // clock ticks since boot
	Absent    bool   `json:"absent,omitempty"`
	Command   string `json:"command,omitempty"`
	Parent    string `json:"parent,omitempty"`
	Container string `json:"container,omitempty"`
	FromJob   bool   `json:"from_job,omitempty"`
	Agent     bool   `json:"agent,omitempty"` // it belongs to an agent under watch
}

// Openers lists the processes that have a GPU's device file open.
type Openers struct {
	Processes []Tenant `json:"processes"`
	// Hidden counts the processes whose descriptors could not be read.
	Hidden int `json:"hidden,omitempty"`
}
