package nvmlapi

import (
	"github.com/gpusoak/gpusoak/workloads/sim/internal/cstruct"
	"github.com/gpusoak/gpusoak/workloads/sim/internal/model"
)

const (
	bar1Bytes     = 256 << 30
	bar1UsedBytes = 1664 << 10
)

// idleEngine is the utilization of a media engine, and its sampling period in microseconds.
var idleEngine = numbers(0, 100_000)

// usageFunctions say how much of a device is in use.
var usageFunctions = table{
	"nvmlDeviceGetMemoryInfo":         memoryV1,
	"nvmlDeviceGetMemoryInfo_v2":      versioned(2, memoryV2),
	"nvmlDeviceGetBAR1MemoryInfo":     fixed(cstruct.U64(bar1Bytes, bar1Bytes-bar1UsedBytes, bar1UsedBytes)),
	"nvmlDeviceGetUtilizationRates":   utilizationRates,
	"nvmlDeviceGetDynamicPstatesInfo": utilizationByDomain,
	"nvmlDeviceGetSamples": byKind(
		history(func(r model.Reading) uint32 { return r.Milliwatts }),
		history(func(r model.Reading) uint32 { return r.Percent }),
		idleHistory, // memory
		idleHistory, // the encoder
		idleHistory, // the decoder
		refuse(notFound),
		refuse(notFound), // the card keeps no samples of its two clocks
	),

	"nvmlGpmQueryDeviceSupport":      gpmSupport,
	"nvmlGpmQueryIfStreamingEnabled": numbers(0),
	"nvmlGpmSampleGet":               gpmSample,

	"nvmlDeviceGetEncoderUtilization": idleEngine,
	"nvmlDeviceGetDecoderUtilization": idleEngine,
	"nvmlDeviceGetJpgUtilization":     idleEngine,
	"nvmlDeviceGetOfaUtilization":     idleEngine,
	"nvmlDeviceGetEncoderCapacity":    byKind(numbers(100), numbers(100), declined),
	"nvmlDeviceGetEncoderStats":       numbers(0, 0, 0),
	"nvmlDeviceGetEncoderSessions":    list(),
	"nvmlDeviceGetFBCStats":           fixed(cstruct.U32(0, 0, 0)),
	"nvmlDeviceGetFBCSessions":        list(),
}

func memoryV1(c *call) Status {
	m := c.device.Memory()
	return c.put(cstruct.U64(m.Total, m.Free, m.Used+m.Reserved))
}

func memoryV2(c *call) cstruct.Bytes {
	m := c.device.Memory()
	return cstruct.U32(0).U64(m.Total, m.Reserved, m.Free, m.Used)
}

func utilizationRates(c *call) Status {
	percent, supported := c.device.Utilization()
	if !supported {
		return notSupported
	}
	return c.put(cstruct.U32(percent, 0))
}

// utilizationByDomain has four of its eight domains, of which the first is the GPU.
func utilizationByDomain(c *call) Status {
	const present, domainBytes = 1, 16
	percent, supported := c.device.Utilization()
	if !supported {
		return notSupported
	}
	info := cstruct.U32(0, present, percent, 0, 0)
	for range 3 {
		info = info.U32(present, 0, 0, 0)
	}
	return c.put(append(info, cstruct.Zeros(4*domainBytes)...))
}

var idleHistory = history(func(model.Reading) uint32 { return 0 })

// history gives the samples after a time, or the latest of them that fit. Without an
// array it gives the size of the driver's buffer, so that the count cannot grow before the next call.
func history(figure func(model.Reading) uint32) answer {
	return func(c *call) Status {
		since := c.next()
		typeAddress := c.next()
		a, ok := c.nextArray()
		switch {
		case !ok || typeAddress == 0 || (a.address != 0 && a.capacity == 0):
			return invalidArgument
		case c.device.MIG():
			return notSupported
		}
		c.Memory.Write(typeAddress, cstruct.U32(uint32(unsignedInt)))
		if a.address == 0 {
			c.Memory.Write(a.countAddress, cstruct.U32(model.MaxSamples))
			return success
		}
		readings := c.device.Readings(since)
		if len(readings) == 0 {
			return notFound
		}
		readings = readings[max(0, len(readings)-int(a.capacity)):]
		var samples cstruct.Bytes
		for _, r := range readings {
			samples = samples.U64(r.Time).U32(figure(r), 0)
		}
		return c.fill(a, len(readings), samples)
	}
}
