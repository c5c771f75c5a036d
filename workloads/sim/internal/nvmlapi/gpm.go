package nvmlapi

import (
	"math"

	"github.com/gpusoak/gpusoak/workloads/sim/internal/cstruct"
)

// GPU performance monitoring compares two samples. No figure of it was recorded: the two metrics
// of being busy follow the load, and the rest are 0, as a kernel here computes and copies nothing.
const (
	gpmVersion = 1
	// gpmSampleBytes holds the time and the busy time, in microseconds. The library allocates it.
	gpmSampleBytes = 16

	gpmHeadBytes   = 24 // of nvmlGpmMetricsGet_t: a version, a count, and two samples
	gpmMetricBytes = 40
	gpmMetricLimit = 477 // NVML_GPM_METRIC_MAX

	gpmGraphicsBusy        = 1
	gpmMultiprocessorsBusy = 2
	gpmFirstNVLinkMetric   = 60
)

func gpmSupport(c *call) Status {
	address := c.next()
	switch {
	case address == 0:
		return invalidArgument
	case c.Memory.Read(address, 4).U32At(0) != gpmVersion:
		return versionMismatch
	}
	c.Memory.Write(address+4, cstruct.U32(1))
	return success
}

func gpmSample(c *call) Status {
	return c.put(cstruct.U64(c.Node.Microseconds(), uint64(c.device.BusyTime().Microseconds())))
}

// gpmMetrics gets a second argument from the library: an empty text, for the metrics' names and units.
func gpmMetrics(c *call) Status {
	address := c.next()
	noText := c.next()
	if address == 0 {
		return invalidArgument
	}
	head := c.Memory.Read(address, gpmHeadBytes)
	count := int(head.U32At(4))
	switch {
	case head.U32At(0) != gpmVersion:
		return versionMismatch
	case count == 0 || count > gpmMetricLimit || head.U64At(8) == 0 || head.U64At(16) == 0:
		return invalidArgument
	}
	first := c.Memory.Read(head.U64At(8), gpmSampleBytes)
	second := c.Memory.Read(head.U64At(16), gpmSampleBytes)
	if first.U64At(0) == 0 || second.U64At(0) <= first.U64At(0) {
		return invalidArgument
	}
	busyShare := float64(second.U64At(8)-first.U64At(8)) / float64(second.U64At(0)-first.U64At(0))

	asked := c.Memory.Read(address+gpmHeadBytes, count*gpmMetricBytes)
	var metrics cstruct.Bytes
	for at := 0; at < len(asked); at += gpmMetricBytes {
		id := asked.U32At(at)
		status := success
		var value float64
		switch {
		case id == gpmGraphicsBusy || id == gpmMultiprocessorsBusy:
			value = 100 * min(busyShare, 1)
		case id == 0 || id >= gpmFirstNVLinkMetric:
			status = notSupported
		}
		metrics = metrics.U32(id, uint32(status)).U64(math.Float64bits(value), noText, noText, noText)
	}
	c.Memory.Write(address+gpmHeadBytes, metrics)
	return success
}
