package nvmlapi

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/gpusoak/gpusoak/workloads/sim/internal/cstruct"
	"github.com/gpusoak/gpusoak/workloads/sim/internal/model"
)

const (
	xidEvent = 8 // nvmlEventTypeXidCriticalError
	// supportedEvents is the card's mask. Only Xids ever happen.
	supportedEvents = 0xff9f
	// noInstance stands for the ID of a GPU or compute instance outside MIG.
	noInstance = math.MaxUint32
)

// systemFunctions are those that take no device first.
var systemFunctions = table{
	// The library does the work of these two, once the model has let it.
	"nvmlInit_v2":              refuse(success),
	"nvmlSystemGetProcessName": refuse(success),

	"nvmlSystemGetDriverVersion":        func(c *call) Status { return c.putText(c.Node.Profile.Version) },
	"nvmlSystemGetNVMLVersion":          libraryVersion,
	"nvmlSystemGetDriverBranch":         versioned(1, driverBranch),
	"nvmlSystemGetCudaDriverVersion":    cudaVersion,
	"nvmlSystemGetCudaDriverVersion_v2": cudaVersion,

	"nvmlDeviceGetCount":               deviceCount,
	"nvmlDeviceGetCount_v2":            deviceCount,
	"nvmlDeviceGetHandleByIndex":       handleByIndex,
	"nvmlDeviceGetHandleByIndex_v2":    handleByIndex,
	"nvmlDeviceGetHandleByUUID":        handleByText(hasUUID),
	"nvmlDeviceGetHandleByUUIDV":       handleByVersionedUUID,
	"nvmlDeviceGetHandleBySerial":      handleByText(hasSerial),
	"nvmlDeviceGetHandleByPciBusId":    handleByText(hasBusID),
	"nvmlDeviceGetHandleByPciBusId_v2": handleByText(hasBusID),

	"nvmlEventSetWait":    nextEvent(24),
	"nvmlEventSetWait_v2": nextEvent(32),
	"nvmlGpmMetricsGet":   gpmMetrics,

	"nvmlGetExcludedDeviceCount":        numbers(0),
	"nvmlGetBlacklistDeviceCount":       numbers(0),
	"nvmlGetExcludedDeviceInfoByIndex":  refuse(invalidArgument),
	"nvmlGetBlacklistDeviceInfoByIndex": refuse(invalidArgument),
	"nvmlUnitGetCount":                  numbers(0),
	"nvmlUnitGetHandleByIndex":          refuse(invalidArgument),
	"nvmlSystemGetHicVersion":           list(),
	"nvmlSystemGetNvlinkBwMode":         numbers(0),
	"nvmlGetVgpuDriverCapabilities":     declined,

	"nvmlSystemGetConfComputeCapabilities":   fixed(cstruct.U32(0, 1)), // the GPU can, and the CPU cannot
	"nvmlSystemGetConfComputeState":          fixed(cstruct.U32(0, 0, 0)),
	"nvmlSystemGetConfComputeSettings":       versionedZeros(20),
	"nvmlSystemGetConfComputeGpusReadyState": numbers(0),
}

func libraryVersion(c *call) Status {
	return c.putText(fmt.Sprintf("%d.%s", c.Node.Profile.CUDA/1000, c.Node.Profile.Version))
}

func driverBranch(c *call) cstruct.Bytes {
	major, _, _ := strings.Cut(c.Node.Profile.Version, ".")
	return cstruct.Chars("r"+major+"_00", 80)
}

func cudaVersion(c *call) Status { return c.put(cstruct.U32(uint32(c.Node.Profile.CUDA))) }

// deviceCount goes on counting a GPU that is lost.
func deviceCount(c *call) Status { return c.put(cstruct.U32(uint32(len(c.Node.Devices)))) }

func handleByIndex(c *call) Status {
	index := c.nextNumber()
	if uint64(index) >= uint64(len(c.Node.Devices)) {
		return invalidArgument
	}
	return c.putHandle(func(d *model.Device) bool { return d.Index == int(index) })
}

func handleByText(matches func(*model.Device, string) bool) answer {
	return func(c *call) Status {
		address := c.next()
		if address == 0 {
			return invalidArgument
		}
		wanted := c.Memory.ReadText(address)
		return c.putHandle(func(d *model.Device) bool { return matches(d, wanted) })
	}
}

// handleByVersionedUUID reads nvmlUUID_v1_t: a version, a type, and the UUID as text or bytes.
func handleByVersionedUUID(c *call) Status {
	const asText, asBytes = 1, 2
	_, uuid, status := c.nextVersioned(52)
	if status != success {
		return status
	}
	value := string(uuid[8:])
	switch uuid.U32At(4) {
	case asText:
		wanted, _, _ := strings.Cut(value, "\x00")
		return c.putHandle(func(d *model.Device) bool { return hasUUID(d, wanted) })
	case asBytes:
		return c.putHandle(func(d *model.Device) bool { return strings.HasPrefix(value, string(d.ID[:])) })
	}
	return invalidArgument
}

func (c *call) putHandle(matches func(*model.Device) bool) Status {
	index := slices.IndexFunc(c.Node.Devices, matches)
	switch {
	case index < 0:
		return notFound
	case c.Node.Devices[index].Lost():
		return gpuIsLost
	}
	return c.put(c.handle(c.Node.Devices[index]))
}

func hasUUID(d *model.Device, uuid string) bool { return d.UUID() == uuid }

func hasSerial(d *model.Device, wanted string) bool { return serial(d) == wanted }

// hasBusID takes [domain:]bus:device[.function], with any number of digits.
func hasBusID(d *model.Device, id string) bool {
	address, _, _ := strings.Cut(id, ".")
	var parts []uint64
	for part := range strings.SplitSeq(address, ":") {
		n, err := strconv.ParseUint(part, 16, 32)
		if err != nil {
			return false
		}
		parts = append(parts, n)
	}
	bus := uint64(d.Bus())
	return slices.Equal(parts, []uint64{0, bus, 0}) || slices.Equal(parts, []uint64{bus, 0})
}

// nextEvent gives an nvmlEventData_t of that size, without waiting. In place of the
// set, the library passes a bit for each device that it waits for.
func nextEvent(size int) answer {
	return func(c *call) Status {
		awaited := c.next()
		status := timeout
		for _, d := range c.Node.Devices {
			if awaited&(1<<d.Index) == 0 {
				continue
			}
			if code, failed := d.Xid(); failed {
				return c.put(c.handle(d).U64(xidEvent, uint64(code)).U32(noInstance, noInstance)[:size])
			}
			if d.Lost() {
				status = gpuIsLost
			}
		}
		return status
	}
}

// registerEvents only checks the types. The library keeps the set.
func registerEvents(c *call) Status {
	if c.next()&^supportedEvents != 0 {
		return notSupported
	}
	return success
}
