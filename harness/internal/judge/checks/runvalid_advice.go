package checks

import (
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

const (
	freeTheGPU   = "Free the GPU, or ask for less of its memory."
	leaveTheMode = "A GPU in exclusive compute mode takes one process: stop the other, " +
		"or allow several with nvidia-smi -c DEFAULT."
	addTheCompiler = "The driver cannot compile the workers' PTX: install its libnvidia-ptxjitcompiler, " +
		"in the driver's own version, and unset CUDA_DISABLE_PTX_JIT."
)

// workerAdvice follows from the error of the first worker that failed.
func (c *runValid) workerAdvice() string {
	says := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return strings.Contains(c.firstFailure, name) })
	}
	isExclusive := func(gpu result.GPU) bool { return gpu.ComputeMode == record.Exclusive }
	switch {
	case gpuLoss(c.run).given():
		return recoverTheGPU
	case c.firstFailure == "" || says("OUT_OF_MEMORY"):
		return freeTheGPU
	case says("DEVICE_UNAVAILABLE", "ALREADY_IN_USE"):
		return leaveTheMode
	case says("cuDevicePrimaryCtxRetain") && slices.ContainsFunc(c.run.Header().Node.GPUs, isExclusive):
		return leaveTheMode
	case says("_PTX", "_JIT_", "NO_BINARY"):
		return addTheCompiler
	}
	return "See the driver-health finding, dmesg, and what the workers printed under logs in the run directory."
}
