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
	MemoryRelease = "memory-release"
	IdleHolder    = "idle-holder"
	DriverHealth  = "driver-health"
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
	MemoryRelease,
	IdleHolder,
	DriverHealth,
}
