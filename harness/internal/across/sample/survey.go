package sample

import (
	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/result"
)

// PowerCall is the NVML call that Surveyed varies.
const PowerCall = "nvmlDeviceGetPowerUsage"

// Works is the outcome of a quick call that works.
func Works() result.CallOutcome {
	return result.CallOutcome{Answer: result.CallOK, MedianSeconds: 5e-6}
}

// Surveyed gives a run a whole survey, in which PowerCall has this outcome from both vantages.
func Surveyed(r *result.Result, power result.CallOutcome) *result.Result {
	r.Findings = append(r.Findings, Check(catalog.NVMLCallsCheck, "host", result.Pass))
	r.Driver = &result.Driver{Survey: &result.Survey{Calls: []result.Call{
		{Name: "nvmlDeviceGetName", Host: new(Works()), Container: new(Works())},
		{Name: PowerCall, Host: new(power), Container: new(power)},
	}}}
	return r
}

// LeakingCall is the finding of a run in which PowerCall leaks.
func LeakingCall() result.Finding { return Check(catalog.NVMLCallsCheck, PowerCall, result.Fail) }
