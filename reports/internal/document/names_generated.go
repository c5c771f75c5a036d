// Code generated from harness/internal/catalog by make update. DO NOT EDIT.

package document

// The checks, as they are spelled in results.
const (
	checkLeak          = "leak"
	checkAgentAlive    = "agent-alive"
	checkAgentLimit    = "agent-limit"
	checkAgentPage     = "agent-page"
	checkAgentAccuracy = "agent-accuracy"
	checkPIDListed     = "pid-listed"
	checkPIDNamespace  = "pid-namespace"
	checkProcessMemory = "process-memory"
	checkDeviceMemory  = "device-memory"
	checkUtilization   = "utilization"
	checkMemoryLimit   = "memory-limit"
	checkMemoryRelease = "memory-release"
	checkIdleHolder    = "idle-holder"
	checkDriverHealth  = "driver-health"
	checkNvmlCalls     = "nvml-calls"
	checkRunValid      = "run-valid"
)

// metricLabels has the metrics that do not go by their names.
var metricLabels = map[string]string{
	"fds":            "descriptors",
	"gpu_memory":     "GPU memory",
	"files":          "disk files",
	"cpu":            "CPU",
	"scrape_latency": "scrape latency",
	"working_set":    "working set",
}

// eventLabels has one event of each trigger that every run measures.
var eventLabels = map[string]string{
	"time":    "second",
	"load":    "busy GPU second",
	"process": "GPU process",
	"scrape":  "scrape",
}
