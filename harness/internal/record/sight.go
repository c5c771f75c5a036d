package record

import "strings"

// The kinds of event that tell how much of a run's load an agent can have seen.
const (
	// AgentUsesDriver says that it has the driver's library or device files in use, and is doing work.
	AgentUsesDriver EventKind = "agent-uses-driver"
	// AgentIgnoresDriver says that the run looked for that to its end, and never found it.
	AgentIgnoresDriver EventKind = "agent-ignores-driver"
	// AgentWakes gives, in Away, the time between its bursts of CPU use. Zero takes an earlier figure back.
	AgentWakes EventKind = "agent-wakes"
	// ChurnFitted says that churned workers live longer from now on, for an agent that polls slowly.
	ChurnFitted EventKind = "churn-fitted"
)

// driverNames are the driver's libraries and its device files.
var driverNames = []string{"libnvidia-ml.so", "libcuda.so", "/dev/nvidia"}

// DriverFile gives the part of NVIDIA's driver that a path or a share's name stands for, or nothing.
func DriverFile(text string) string {
	for _, name := range driverNames {
		if strings.Contains(text, name) {
			return name
		}
	}
	return ""
}

// DriverTool is the program that shell loops ask the driver with. It ends too soon to be inspected.
const DriverTool = "nvidia-smi"
