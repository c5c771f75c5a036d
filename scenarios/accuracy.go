package scenarios

import (
	"cmp"
	"reflect"
)

const (
	presetNvitop    = "nvitop-exporter"
	presetDCGM      = "dcgm-exporter"
	presetNvidiaSMI = "nvidia_gpu_exporter"
	presetHAMi      = "hami-core"
)

// hamiMemory matches two lines of HAMi-core's log at level 3. Each gives bytes, and the PID by which NVML
// lists the process, which on newer drivers is the container's:
//
//	dev=0 pid=7 host pid=4242 i=811597824
//	set_gpu_device_memory_monitor_lockfree:4242 0 811597824->811597824
//
// The first is its own tally of the process's context and allocations, which it enforces limits by.
// The second ends with what it took from NVML, and is printed only by builds that store that through this function.
const hamiMemory = `(?:dev=(?P<gpu>\d+) pid=\d+ )?(?P<line>host pid|set_gpu_device_memory_monitor)(?:_lockfree)?[=:]` +
	`(?P<pid>\d+) (?:i=|\d+ \d+->)(?P<value>\d+)`

func agentPresets() []string { return []string{presetNvitop, presetDCGM, presetNvidiaSMI} }

func libraryPresets() []string { return []string{presetHAMi} }

// presetFigures gives zero figures for what a preset lacks, and for a name that is none.
func presetFigures(name string) (memory, utilization Figure) {
	switch name {
	case presetNvitop:
		// Its client library appends each gauge's unit to the name.
		memory = Figure{Metric: "process_gpu_memory_MiB", Unit: "MiB"}
		utilization = Figure{Metric: "process_gpu_sm_utilization_Percentage", Unit: "percent"}
	case presetDCGM:
		memory = Figure{Metric: "DCGM_FI_DEV_FB_USED", GPULabel: "UUID", Unit: "MiB"}
		utilization = Figure{Metric: "DCGM_FI_DEV_GPU_UTIL", GPULabel: "UUID", Unit: "percent"}
	case presetNvidiaSMI:
		memory = Figure{Metric: "nvidia_smi_memory_used_bytes", GPULabel: "uuid", Unit: "B"}
		utilization = Figure{Metric: "nvidia_smi_utilization_gpu_ratio", GPULabel: "uuid", Unit: "ratio"}
	case presetHAMi:
		memory = Figure{Pattern: hamiMemory, Unit: "B"}
	}
	return memory, utilization
}

func (a *Accuracy) fillDefaults() {
	memory, utilization := presetFigures(a.Preset)
	if !a.Memory.given() {
		a.Memory = memory
	}
	if !a.Utilization.given() {
		a.Utilization = utilization
	}
	for _, figure := range []*Figure{&a.Memory, &a.Utilization} {
		if figure.Metric != "" && figure.GPULabel == "" {
			figure.PIDLabel = cmp.Or(figure.PIDLabel, "pid")
		}
	}
}

func (f Figure) given() bool { return !reflect.ValueOf(f).IsZero() }
