package nvmlapi

import (
	"fmt"
	"slices"

	"github.com/gpusoak/gpusoak/workloads/sim/internal/cstruct"
	"github.com/gpusoak/gpusoak/workloads/sim/internal/model"
)

// clock is the range of one of the card's clocks, in MHz. It is at the top while the device has a context.
type clock struct{ idle, active uint32 }

var (
	coreClock   = clock{345, 1980}
	memoryClock = clock{3201, 3201}
	videoClock  = clock{765, 1545}
)

const (
	coreClockStep = 15
	// slowMemoryClock is that of P2, in which the card never was.
	slowMemoryClock = 2201

	idleReason = 1 // nvmlClocksEventReasonGpuIdle
	allReasons = 0x1ff
)

func (k clock) now(d *model.Device) uint32 {
	if d.Active() {
		return k.active
	}
	return k.idle
}

// The four kinds of clock are graphics, multiprocessor, memory and video.
var (
	topCore   = numbers(coreClock.active)
	topMemory = numbers(memoryClock.active)
	// Within a kind come the current, application, default and boost clocks.
	coreClocks = byKind(number(coreClock.now), topCore, topCore, topCore)
)

// clockFunctions give clocks, and what holds them back.
var clockFunctions = table{
	"nvmlDeviceGetClockInfo": byKind(number(coreClock.now), number(coreClock.now), topMemory, number(videoClock.now)),
	"nvmlDeviceGetClock": byKind(
		coreClocks,
		coreClocks,
		byKind(topMemory, topMemory, topMemory, declined),
		byKind(number(videoClock.now), declined, declined, declined),
	),
	"nvmlDeviceGetMaxClockInfo":             byKind(topCore, topCore, topMemory, numbers(videoClock.active)),
	"nvmlDeviceGetApplicationsClock":        byKind(topCore, topCore, topMemory, declined),
	"nvmlDeviceGetDefaultApplicationsClock": byKind(topCore, topCore, topMemory, declined),
	"nvmlDeviceGetMaxCustomerBoostClock":    byKind(topCore, topCore, declined, declined),
	"nvmlDeviceGetSupportedMemoryClocks":    list(memoryClock.active, slowMemoryClock),
	"nvmlDeviceGetSupportedGraphicsClocks":  supportedCoreClocks,
	"nvmlDeviceGetCurrentClockFreqs":        versioned(1, currentClockText),
	"nvmlDeviceGetAdaptiveClockInfoStatus":  numbers(1),
	"nvmlDeviceGetGpcClkVfOffset":           numbers(0),
	"nvmlDeviceGetMemClkVfOffset":           numbers(0),
	"nvmlDeviceGetGpcClkMinMaxVfOffset":     numbers(0, 0),
	"nvmlDeviceGetMemClkMinMaxVfOffset":     numbers(0, 0),

	"nvmlDeviceGetPerformanceState":           numbers(0),
	"nvmlDeviceGetPowerState":                 numbers(0),
	"nvmlDeviceGetPerformanceModes":           versioned(1, performanceModeText),
	"nvmlDeviceGetSupportedPerformanceStates": supportedStates,
	"nvmlDeviceGetMinMaxClockOfPState": byKind(
		rangeInState(coreClock, coreClock),
		rangeInState(coreClock, coreClock),
		rangeInState(memoryClock, clock{slowMemoryClock, slowMemoryClock}),
		rangeInState(videoClock, videoClock),
	),

	"nvmlDeviceGetCurrentClocksEventReasons":      bigNumber(clockReasons),
	"nvmlDeviceGetCurrentClocksThrottleReasons":   bigNumber(clockReasons),
	"nvmlDeviceGetSupportedClocksEventReasons":    fixed(cstruct.U64(allReasons)),
	"nvmlDeviceGetSupportedClocksThrottleReasons": fixed(cstruct.U64(allReasons)),
	"nvmlDeviceGetViolationStatus":                violationStatus,
}

func clockReasons(d *model.Device) uint64 {
	if d.Active() {
		return 0
	}
	return idleReason
}

func supportedCoreClocks(c *call) Status {
	if memory := c.nextNumber(); memory != memoryClock.active && memory != slowMemoryClock {
		return notFound
	}
	var clocks []uint32
	for mhz := coreClock.active; mhz >= coreClock.idle; mhz -= coreClockStep {
		clocks = append(clocks, mhz)
	}
	return list(clocks...)(c)
}

// rangeInState answers for P0 and P2, the card's two performance states.
func rangeInState(p0, p2 clock) answer {
	return byKind(numbers(p0.idle, p0.active), refuse(unknownError), numbers(p2.idle, p2.active))
}

// supportedStates fills an array whose size is given in bytes, and marks the rest of it unknown.
func supportedStates(c *call) Status {
	const mostStates, unknownState = 16, 32
	states := append([]uint32{2, 0}, slices.Repeat([]uint32{unknownState}, mostStates-2)...)
	room := min(uint32(c.args[1])/4, mostStates)
	if room < 2 {
		return insufficientSize
	}
	return c.put(cstruct.U32(states[:room]...))
}

// clockTextBytes is NVML_PERF_MODES_BUFFER_SIZE.
const clockTextBytes = 2048

func currentClockText(c *call) cstruct.Bytes {
	return cstruct.Chars(clockText(coreClock.now(c.device), memoryClock.active), clockTextBytes)
}

func performanceModeText(*call) cstruct.Bytes {
	slow := clockText(coreClock.idle, slowMemoryClock)
	fast := clockText(coreClock.idle, memoryClock.active)
	return cstruct.Chars("perf=0, "+slow+" ; perf=1, "+fast, clockTextBytes)
}

func clockText(core, memory uint32) string {
	part := func(name string, now, least, most uint32) string {
		return fmt.Sprintf("%[1]s=%[2]d, %[1]smin=%[3]d, %[1]smax=%[4]d, %[1]seditable=0", name, now, least, most)
	}
	return part("nvclock", core, coreClock.idle, coreClock.active) + ", " +
		part("memclock", memory, memory, memory) + ", " +
		part("memTransferRate", 2*memory, 2*memory, 2*memory)
}

// violationStatus says for how long a policy has held the clocks down. Only idleness ever does.
func violationStatus(c *call) Status {
	const lowUtilization, lastCause, belowApplicationClocks, belowBaseClocks = 4, 5, 10, 11
	var nanoseconds uint64
	switch policy := c.nextNumber(); {
	case policy == lowUtilization || policy == belowApplicationClocks || policy == belowBaseClocks:
		nanoseconds = idleNanoseconds(c.device)
	case policy > lastCause:
		return invalidArgument
	}
	return c.put(cstruct.U64(c.Node.Microseconds(), nanoseconds))
}

func idleNanoseconds(d *model.Device) uint64 { return uint64(d.IdleTime()) }
