// Code generated from harness/internal/catalog by make update. DO NOT EDIT.

package plan

// nvmlChecks are the checks that need the driver's answers, and so a GPU.
var nvmlChecks = []string{
	"agent-accuracy",
	"pid-listed",
	"pid-namespace",
	"process-memory",
	"device-memory",
	"utilization",
	"memory-release",
	"idle-holder",
	"driver-health",
}
