// Code generated from harness/internal/catalog by make update. DO NOT EDIT.

package scenarios

// checkNames are the checks that a scenario can ask for.
var checkNames = []string{
	"leak",
	"agent-alive",
	"agent-limit",
	"agent-page",
	"agent-accuracy",
	"pid-listed",
	"pid-namespace",
	"process-memory",
	"device-memory",
	"utilization",
	"memory-limit",
	"memory-release",
	"idle-holder",
	"driver-health",
	"nvml-calls",
	"run-valid",
}

// acceptableChecks are the checks whose findings a scenario can accept.
var acceptableChecks = []string{
	"leak",
	"agent-alive",
	"agent-limit",
	"agent-page",
	"agent-accuracy",
	"pid-listed",
	"pid-namespace",
	"process-memory",
	"device-memory",
	"utilization",
	"memory-limit",
	"memory-release",
	"idle-holder",
	"driver-health",
	"nvml-calls",
}

// metricNames are the metrics of findings.
var metricNames = []string{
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
	"working_set",
}
