package nvmlapi

import (
	"fmt"
	"math"
	"runtime"

	"github.com/gpusoak/gpusoak/workloads/sim/internal/cstruct"
)

const (
	pciDeviceID    = 0x2330_10de // an H100, and NVIDIA
	pciSubsystemID = 0x16c1_10de
	pcieGeneration = 5
	pcieLanes      = 16

	// sameNUMANode is the nvmlGpuTopologyLevel_t of any two devices.
	sameNUMANode = 40
	// noPeerAccess is NVML_P2P_STATUS_NOT_SUPPORTED.
	noPeerAccess = 5
)

// busFunctions say how a device is connected.
var busFunctions = table{
	"nvmlDeviceGetPciInfo":    pciInfo(36),
	"nvmlDeviceGetPciInfo_v2": pciInfo(52),
	"nvmlDeviceGetPciInfo_v3": pciInfo(68),
	"nvmlDeviceGetPciInfoExt": versioned(1, extendedPCIInfo),
	"nvmlDeviceGetBusType":    numbers(2), // PCIe
	"nvmlDeviceGetIrqNum":     numbers(41),

	"nvmlDeviceGetCurrPcieLinkGeneration":   numbers(pcieGeneration),
	"nvmlDeviceGetMaxPcieLinkGeneration":    numbers(pcieGeneration),
	"nvmlDeviceGetGpuMaxPcieLinkGeneration": numbers(pcieGeneration),
	"nvmlDeviceGetPcieLinkMaxSpeed":         numbers(pcieGeneration),
	"nvmlDeviceGetPcieSpeed":                numbers(32000),
	"nvmlDeviceGetCurrPcieLinkWidth":        numbers(pcieLanes),
	"nvmlDeviceGetMaxPcieLinkWidth":         numbers(pcieLanes),
	"nvmlDeviceGetPcieReplayCounter":        numbers(0),
	"nvmlDeviceGetPcieThroughput":           byKind(numbers(690), numbers(531)), // KB a second, sent and received
	"nvmlDeviceGetC2cModeInfoV":             numbers(0),
	"nvmlDeviceGetGpuFabricInfo":            fixed(cstruct.Zeros(28)), // in the state "not supported"
	"nvmlDeviceGetGpuFabricInfoV":           zerosOfVersions(map[int]int{2: 36, 3: 40}),

	"nvmlDeviceGetCpuAffinity":            affinity(runtime.NumCPU()),
	"nvmlDeviceGetCpuAffinityWithinScope": affinity(runtime.NumCPU()),
	"nvmlDeviceGetMemoryAffinity":         affinity(1),
	"nvmlDeviceOnSameBoard":               withPeer(numbers(1), numbers(0)),
	"nvmlDeviceGetTopologyCommonAncestor": withPeer(declined, numbers(sameNUMANode)),
	"nvmlDeviceGetTopologyNearestGpus":    nearestDevices,
	"nvmlDeviceGetP2PStatus":              withPeer(peerStatus, peerStatus),
}

// pciInfo gives as much of nvmlPciInfo_t as a version of the call had.
func pciInfo(size int) answer {
	return func(c *call) Status {
		bus := c.device.Bus()
		info := cstruct.Chars(fmt.Sprintf("0000:%02X:00.0", bus), 16).
			U32(0, bus, 0, pciDeviceID, pciSubsystemID).
			Chars(busID(bus), 32)
		return c.put(info[:size])
	}
}

func extendedPCIInfo(c *call) cstruct.Bytes {
	const displayController, threeDimensional = 3, 2
	bus := c.device.Bus()
	return cstruct.U32(0, bus, 0, pciDeviceID, pciSubsystemID, displayController, threeDimensional).
		Chars(busID(bus), 32)
}

func busID(bus uint32) string { return fmt.Sprintf("00000000:%02X:00.0", bus) }

// affinity fills a mask, whose length in words comes first, with so many CPUs or NUMA nodes.
func affinity(bits int) answer {
	const mostWords = 1024 // far more than any machine needs
	return func(c *call) Status {
		words := min(c.nextNumber(), mostWords)
		if words == 0 {
			return invalidArgument
		}
		var mask cstruct.Bytes
		for word := range int(words) {
			set := min(max(bits-64*word, 0), 64)
			mask = mask.U64(uint64(math.MaxUint64) >> (64 - set))
		}
		return c.put(mask)
	}
}

// withPeer picks an answer by whether the next argument is the same device again.
func withPeer(same, other answer) answer {
	return func(c *call) Status {
		peer, status := c.nextDevice()
		switch {
		case status != success:
			return status
		case peer == c.device:
			return same(c)
		}
		return other(c)
	}
}

func peerStatus(c *call) Status {
	c.next() // what the devices are to do together
	return c.put(cstruct.U32(noPeerAccess))
}

// nearestDevices answers a count of zero with success, as nvml.h says of this call.
func nearestDevices(c *call) Status {
	level := c.nextNumber()
	a, ok := c.nextArray()
	if !ok {
		return invalidArgument
	}
	var handles cstruct.Bytes
	count := 0
	for _, d := range c.Node.Devices {
		if d != c.device && level >= sameNUMANode {
			handles = append(handles, c.handle(d)...)
			count++
		}
	}
	status := c.fill(a, count, handles)
	if a.capacity == 0 {
		return success
	}
	return status
}
