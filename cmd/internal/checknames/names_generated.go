// Code generated from harness/internal/catalog by make update. DO NOT EDIT.

// Package checknames has the checks that the commands refer to.
package checknames

// The checks, as they are spelled in results and scenario files.
const (
	Leak          = "leak"
	AgentAlive    = "agent-alive"
	AgentLimit    = "agent-limit"
	AgentPage     = "agent-page"
	AgentAccuracy = "agent-accuracy"
	PIDListed     = "pid-listed"
	PIDNamespace  = "pid-namespace"
	ProcessMemory = "process-memory"
	DeviceMemory  = "device-memory"
	Utilization   = "utilization"
	MemoryLimit   = "memory-limit"
	MemoryRelease = "memory-release"
	IdleHolder    = "idle-holder"
	DriverHealth  = "driver-health"
	NvmlCalls     = "nvml-calls"
	RunValid      = "run-valid"
)

// NeedingNVML are the checks that need the driver's answers, and so a GPU.
var NeedingNVML = []string{
	AgentAccuracy,
	PIDListed,
	PIDNamespace,
	ProcessMemory,
	DeviceMemory,
	Utilization,
	MemoryLimit,
	MemoryRelease,
	IdleHolder,
	DriverHealth,
	NvmlCalls,
}

// All has every check of a run.
var All = []string{
	Leak,
	AgentAlive,
	AgentLimit,
	AgentPage,
	AgentAccuracy,
	PIDListed,
	PIDNamespace,
	ProcessMemory,
	DeviceMemory,
	Utilization,
	MemoryLimit,
	MemoryRelease,
	IdleHolder,
	DriverHealth,
	NvmlCalls,
	RunValid,
}

// BroughtBy has the checks that a scenario gets with another.
var BroughtBy = map[string]string{
	AgentLimit: AgentAlive,
	AgentPage:  AgentAlive,
}

// Basis gives, for each check that only a comparison makes, the check whose figures it compares.
var Basis = map[string]string{
	"context-overhead": ProcessMemory,
	"leak-rate":        Leak,
	"leak-site":        Leak,
	"memory-level":     Leak,
	"nvml-latency":     DriverHealth,
}

// Comparable is the check that says why two runs cannot be compared.
const Comparable = "comparable"

// LeakMetrics are the metrics that the leak check judges.
var LeakMetrics = []string{
	"memory",
	"fds",
	"threads",
	"children",
	"mappings",
	"series",
	"gpu_memory",
	"files",
	"cpu",
	"scrape_latency",
	"heap",
}
