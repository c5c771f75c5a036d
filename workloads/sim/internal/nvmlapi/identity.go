package nvmlapi

import (
	"fmt"

	"github.com/gpusoak/gpusoak/workloads/sim/internal/cstruct"
	"github.com/gpusoak/gpusoak/workloads/sim/internal/model"
)

// identityFunctions say what a device is, and how it is set up.
var identityFunctions = table{
	"nvmlDeviceGetName":                  text(model.Name),
	"nvmlDeviceGetUUID":                  func(c *call) Status { return c.putText(c.device.UUID()) },
	"nvmlDeviceGetSerial":                func(c *call) Status { return c.putText(serial(c.device)) },
	"nvmlDeviceGetPdi":                   versioned(1, physicalID),
	"nvmlDeviceGetIndex":                 number(index),
	"nvmlDeviceGetMinorNumber":           number(index),
	"nvmlDeviceGetModuleId":              number((*model.Device).Bus),
	"nvmlDeviceGetBoardId":               number(func(d *model.Device) uint32 { return d.Bus() << 8 }),
	"nvmlDeviceGetBoardPartNumber":       text("692-2G520-0282-000"),
	"nvmlDeviceGetMultiGpuBoard":         numbers(0),
	"nvmlDeviceGetBrand":                 numbers(14), // NVIDIA
	"nvmlDeviceGetArchitecture":          numbers(9),  // Hopper
	"nvmlDeviceGetCudaComputeCapability": numbers(9, 0),
	"nvmlDeviceGetNumGpuCores":           numbers(128 * model.Multiprocessors),
	"nvmlDeviceGetMemoryBusWidth":        numbers(6016),
	"nvmlDeviceGetPlatformInfo":          zerosOfVersions(map[int]int{1: 44, 2: 44}),
	"nvmlDeviceGetCapabilities":          versionedZeros(8),

	"nvmlDeviceGetVbiosVersion":                 text("96.00.A5.00.1A"),
	"nvmlDeviceGetInforomImageVersion":          text("G520.0282.02.02"),
	"nvmlDeviceGetInforomVersion":               byKind(text("2.1"), text("7.16"), declined, declined),
	"nvmlDeviceGetInforomConfigurationChecksum": numbers(0),
	"nvmlDeviceValidateInforom":                 refuse(success),
	"nvmlDeviceGetGspFirmwareMode":              numbers(1, 1),
	"nvmlDeviceGetGspFirmwareVersion":           firmwareVersion,

	"nvmlDeviceGetComputeMode":          numbers(0),
	"nvmlDeviceGetPersistenceMode":      numbers(1),
	"nvmlDeviceGetDisplayMode":          numbers(1),
	"nvmlDeviceGetDisplayActive":        numbers(0),
	"nvmlDeviceGetAddressingMode":       versionedZeros(8),
	"nvmlDeviceGetAPIRestriction":       byKind(declined, numbers(0)),
	"nvmlDeviceGetVirtualizationMode":   numbers(1), // passed through
	"nvmlDeviceGetAccountingMode":       numbers(0),
	"nvmlDeviceGetAccountingBufferSize": numbers(4000),
	"nvmlDeviceGetAccountingPids":       list(),
	"nvmlDeviceGetAccountingStats":      refuse(notFound),

	"nvmlDeviceGetConfComputeMemSizeInfo":          unprotectedMemory,
	"nvmlDeviceGetConfComputeProtectedMemoryUsage": fixed(cstruct.U64(0, 0, 0)),

	// The structure grew with each version, so only its head is written: no licence is supported, and none is listed.
	"nvmlDeviceGetGridLicensableFeatures":    fixed(cstruct.U32(0, 0)),
	"nvmlDeviceGetGridLicensableFeatures_v2": fixed(cstruct.U32(0, 0)),
	"nvmlDeviceGetGridLicensableFeatures_v3": fixed(cstruct.U32(0, 0)),
	"nvmlDeviceGetGridLicensableFeatures_v4": fixed(cstruct.U32(0, 0)),

	"nvmlDeviceGetMigMode":                migMode,
	"nvmlDeviceIsMigDeviceHandle":         numbers(0),
	"nvmlDeviceGetMaxMigDeviceCount":      numbers(0),
	"nvmlDeviceGetMigDeviceHandleByIndex": refuse(notFound),
	"nvmlDeviceGetGpuInstanceId":          refuse(invalidArgument),
	"nvmlDeviceGetComputeInstanceId":      refuse(invalidArgument),
}

func index(d *model.Device) uint32 { return uint32(d.Index) }

// serial has the 13 digits of a real one.
func serial(d *model.Device) string { return fmt.Sprintf("1%012d", d.Index) }

func physicalID(c *call) cstruct.Bytes { return append(cstruct.U32(0), c.device.ID[:8]...) }

// firmwareVersion fills a buffer whose size is not passed. The firmware comes with the driver.
func firmwareVersion(c *call) Status {
	version := c.Node.Profile.Version
	return c.put(cstruct.Chars(version, len(version)+1))
}

func unprotectedMemory(c *call) Status {
	m := c.device.Memory()
	return c.put(cstruct.U64(0, (m.Total-m.Reserved)>>10))
}

func migMode(c *call) Status {
	if c.device.MIG() {
		return numbers(1, 1)(c)
	}
	return numbers(0, 0)(c)
}
