package checks

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

// The bounds are several times what any GPU has shown, so that a new one does not fail them.
const (
	mostCelsius    = 150
	mostMegahertz  = 100_000
	mostMilliwatts = 20_000_000
	mostPCIeLanes  = 32
	mostPCIeAge    = 15 // the generation has four bits
	mostGPUBytes   = 1 << 46
	// Fans may be driven past their nominal 100%.
	mostFanPercent = 255
	// A reading may pass the limit or the boost clock that the same driver gives, but not by this factor.
	overshootFactor = 2
	// memorySlack is the share of the total by which the parts of memory may miss it, as they are read one by one.
	memorySlack = 0.02
)

// valueRange holds an output within bounds.
type valueRange struct {
	function, output string
	least, most      float64
}

var valueRanges = []valueRange{
	{"nvmlDeviceGetCount", "deviceCount", 1, 4096},
	{"nvmlDeviceGetIndex", "index", 0, 4096},
	{"nvmlSystemGetCudaDriverVersion", "cudaDriverVersion", 1000, 1e6},
	{"nvmlDeviceGetCudaComputeCapability", "major", 1, 99},
	{"nvmlDeviceGetCudaComputeCapability", "minor", 0, 99},
	{"nvmlDeviceGetMemoryInfo", "total", 1, mostGPUBytes},
	{"nvmlDeviceGetUtilizationRates", "gpu", 0, 100},
	{"nvmlDeviceGetUtilizationRates", "memory", 0, 100},
	{"nvmlDeviceGetEncoderUtilization", "utilization", 0, 100},
	{"nvmlDeviceGetDecoderUtilization", "utilization", 0, 100},
	{"nvmlDeviceGetJpgUtilization", "utilization", 0, 100},
	{"nvmlDeviceGetOfaUtilization", "utilization", 0, 100},
	{"nvmlDeviceGetEncoderCapacity", "encoderCapacity", 0, 100},
	{"nvmlDeviceGetFanSpeed", "speed", 0, mostFanPercent},
	{"nvmlDeviceGetTemperature", "temp", 0, mostCelsius},
	{"nvmlDeviceGetTemperatureV", "temperature", -mostCelsius, mostCelsius},
	{"nvmlDeviceGetTemperatureThreshold", "temp", -mostCelsius, mostCelsius},
	{"nvmlDeviceGetPowerUsage", "power", 0, mostMilliwatts},
	{"nvmlDeviceGetPowerManagementLimit", "limit", 0, mostMilliwatts},
	{"nvmlDeviceGetPowerManagementLimitConstraints", "maxLimit", 0, mostMilliwatts},
	{"nvmlDeviceGetEnforcedPowerLimit", "limit", 0, mostMilliwatts},
	{"nvmlDeviceGetClockInfo", "clock", 0, mostMegahertz},
	{"nvmlDeviceGetMaxClockInfo", "clock", 0, mostMegahertz},
	{"nvmlDeviceGetClock", "clockMHz", 0, mostMegahertz},
	{"nvmlDeviceGetApplicationsClock", "clockMHz", 0, mostMegahertz},
	{"nvmlDeviceGetPerformanceState", "pState", 0, 32}, // NVML_PSTATE_UNKNOWN
	{"nvmlDeviceGetPowerState", "pState", 0, 32},
	{"nvmlDeviceGetCurrPcieLinkGeneration", "currLinkGen", 0, mostPCIeAge},
	{"nvmlDeviceGetMaxPcieLinkGeneration", "maxLinkGen", 0, mostPCIeAge},
	{"nvmlDeviceGetCurrPcieLinkWidth", "currLinkWidth", 0, mostPCIeLanes},
	{"nvmlDeviceGetMaxPcieLinkWidth", "maxLinkWidth", 0, mostPCIeLanes},
}

// valueLimit holds an output to a multiple of another, of the same GPU and with the same varying argument.
type valueLimit struct {
	function, output           string
	limitFunction, limitOutput string
	factor                     float64
}

const powerLimits = "nvmlDeviceGetPowerManagementLimitConstraints"

var valueLimits = []valueLimit{
	{"nvmlDeviceGetPowerUsage", "power", powerLimits, "maxLimit", overshootFactor},
	{"nvmlDeviceGetPowerManagementLimit", "limit", powerLimits, "maxLimit", 1},
	{"nvmlDeviceGetPowerManagementDefaultLimit", "defaultLimit", powerLimits, "maxLimit", 1},
	{powerLimits, "minLimit", powerLimits, "maxLimit", 1},
	{"nvmlDeviceGetClockInfo", "clock", "nvmlDeviceGetMaxClockInfo", "clock", overshootFactor},
	{
		"nvmlDeviceGetCurrPcieLinkGeneration", "currLinkGen",
		"nvmlDeviceGetGpuMaxPcieLinkGeneration", "maxLinkGenDevice", 1,
	},
	{"nvmlDeviceGetBAR1MemoryInfo", "bar1Used", "nvmlDeviceGetBAR1MemoryInfo", "bar1Total", 1},
	{"nvmlDeviceGetBAR1MemoryInfo", "bar1Free", "nvmlDeviceGetBAR1MemoryInfo", "bar1Total", 1},
}

// textForms has what the texts that monitors label their figures with must look like.
// The record has x for each letter and digit of a UUID.
var textForms = map[string]*regexp.Regexp{
	"nvmlSystemGetDriverVersion": regexp.MustCompile(`^\d+\.\d+`),
	"nvmlSystemGetNVMLVersion":   regexp.MustCompile(`^\d+\.\d+`),
	"nvmlDeviceGetName":          regexp.MustCompile(`^[[:print:]]+$`),
	"nvmlDeviceGetUUID":          regexp.MustCompile(`^x{3}-x{8}(-x{4}){3}-x{12}$`),
}

// neverZero are the outputs for which 0 means that the driver has no reading. Some cards say that, so it is no fault.
var neverZero = map[string]string{
	"nvmlDeviceGetTemperature":            "temp",
	"nvmlDeviceGetTemperatureV":           "temperature",
	"nvmlDeviceGetPowerUsage":             "power",
	"nvmlDeviceGetEnforcedPowerLimit":     "limit",
	"nvmlDeviceGetTotalEnergyConsumption": "energy",
	"nvmlDeviceGetMaxClockInfo":           "clock",
}

var versionSuffix = regexp.MustCompile(`_v\d+$`)

// splitCall gives a call's function without its version, and its varying argument in brackets.
func splitCall(name string) (function, variant string) {
	at := strings.IndexByte(name+"(", '(')
	return versionSuffix.ReplaceAllString(name[:at], ""), name[at:]
}

// isReading reports whether a call gives one of the figures that every monitor shows. A sound
// driver gives those or declines them, though it has unknown errors for some rare questions.
func isReading(name string) bool {
	function, _ := splitCall(name)
	hasRange := slices.ContainsFunc(valueRanges, func(r valueRange) bool { return r.function == function })
	return hasRange || neverZero[function] != "" || function == "nvmlDeviceGetFieldValues"
}

// numberIn gives an output, if the call has it and it is available.
func numberIn(answer record.CallAnswer, output string) (float64, bool) {
	for _, value := range answer.Values {
		if value.Name == output && value.Kind == record.NumberValue {
			return value.Number, true
		}
	}
	return 0, false
}

// whyImpossible is empty for an answer that can be true, beside the others of its survey.
func whyImpossible(answer record.CallAnswer, s *survey) string {
	function, variant := splitCall(answer.Call)
	for _, r := range valueRanges {
		value, has := numberIn(answer, r.output)
		if r.least < 0 && value >= 1<<31 {
			value -= 1 << 32 // a margin below zero, in a type that has no sign
		}
		if r.function == function && has && (value < r.least || value > r.most) {
			return fmt.Sprintf("%s is %.0f, outside %.0f to %.0f", r.output, value, r.least, r.most)
		}
	}
	for _, l := range valueLimits {
		value, has := numberIn(answer, l.output)
		if l.function != function || !has {
			continue
		}
		limit := s.numberOn(answer.GPU, l.limitFunction+variant, l.limitOutput)
		if limit > 0 && value > l.factor*limit {
			const format = "%s is %.0f, where %s gives %.0f as %s"
			return fmt.Sprintf(format, l.output, value, l.limitFunction, limit, l.limitOutput)
		}
	}
	for _, value := range answer.Values {
		if value.Kind == record.SwitchValue && value.Number > 1 {
			return fmt.Sprintf("%s is %.0f, which is neither on nor off", value.Name, value.Number)
		}
		if form := textForms[function]; form != nil && !form.MatchString(value.Text) {
			return fmt.Sprintf("%s is %q", value.Name, value.Text)
		}
	}
	if function == "nvmlDeviceGetMemoryInfo" {
		return whyMemoryIsImpossible(answer)
	}
	return ""
}

// numberOn is zero if the call did not give that output on that GPU.
func (s *survey) numberOn(gpu, name, output string) float64 {
	if s.calls[name] == nil {
		return 0
	}
	for _, answer := range s.calls[name].answers {
		if value, has := numberIn(answer, output); has && answer.GPU == gpu {
			return value
		}
	}
	return 0
}

func whyMemoryIsImpossible(answer record.CallAnswer) string {
	total, hasTotal := numberIn(answer, "total")
	used, hasUsed := numberIn(answer, "used")
	free, hasFree := numberIn(answer, "free")
	reserved, _ := numberIn(answer, "reserved")
	// A library that shares the GPU gives its limit as the total, and leaves the reserved memory as it is.
	miss := min(math.Abs(used+free-total), math.Abs(used+free+reserved-total))
	if !hasTotal || !hasUsed || !hasFree || miss <= memorySlack*total {
		return ""
	}
	return fmt.Sprintf("used %.0f and free %.0f do not add up to the total of %.0f bytes", used, free, total)
}

// lacking names the outputs of an answer that have no value.
func lacking(answer record.CallAnswer) (names []string) {
	function, _ := splitCall(answer.Call)
	for _, value := range answer.Values {
		isEmpty := value.Kind == record.TextValue && !strings.ContainsFunc(value.Text, unicode.IsGraphic)
		isZero := value.Kind == record.NumberValue && value.Number == 0 && neverZero[function] == value.Name
		if value.Kind == record.UnavailableValue || isEmpty || isZero {
			names = append(names, value.Name)
		}
	}
	return names
}
