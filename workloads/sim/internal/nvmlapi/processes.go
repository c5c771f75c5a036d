package nvmlapi

import (
	"github.com/gpusoak/gpusoak/workloads/sim/internal/cstruct"
	"github.com/gpusoak/gpusoak/workloads/sim/internal/model"
)

// The sizes of a process record: in the v1 calls, in the later ones, and in the list of
// details, which is also how the drivers with wide records wrote the later ones.
const (
	processV1Bytes   = 16
	processV2Bytes   = 24
	processWideBytes = 32
)

// processFunctions say who uses a device.
var processFunctions = table{
	"nvmlDeviceGetComputeRunningProcesses":       processes(model.Compute, processV1Bytes),
	"nvmlDeviceGetComputeRunningProcesses_v2":    processes(model.Compute, processV2Bytes),
	"nvmlDeviceGetComputeRunningProcesses_v3":    processes(model.Compute, processV2Bytes),
	"nvmlDeviceGetGraphicsRunningProcesses":      processes(model.Graphics, processV1Bytes),
	"nvmlDeviceGetGraphicsRunningProcesses_v2":   processes(model.Graphics, processV2Bytes),
	"nvmlDeviceGetGraphicsRunningProcesses_v3":   processes(model.Graphics, processV2Bytes),
	"nvmlDeviceGetMPSComputeRunningProcesses":    processes(model.MPS, processV1Bytes),
	"nvmlDeviceGetMPSComputeRunningProcesses_v2": processes(model.MPS, processV2Bytes),
	"nvmlDeviceGetMPSComputeRunningProcesses_v3": processes(model.MPS, processV2Bytes),
	"nvmlDeviceGetRunningProcessDetailList":      processDetails,
	"nvmlDeviceGetProcessUtilization":            processUtilization,
	"nvmlDeviceGetProcessesUtilizationInfo":      versionedProcessUtilization,
}

func processes(list model.List, size int) answer {
	return func(c *call) Status {
		a, ok := c.nextArray()
		if !ok {
			return invalidArgument
		}
		return c.fillProcesses(a, list, size)
	}
}

// processDetails reads nvmlProcessDetailList_v1_t: a version, which list, a count and an array.
func processDetails(c *call) Status {
	address, given, status := c.nextVersioned(24)
	if status != success {
		return status
	}
	list := model.List(given.U32At(4))
	if list > model.MPS {
		return invalidArgument
	}
	a, _ := c.arrayAt(given.U64At(16), address+8)
	return c.fillProcesses(a, list, processWideBytes)
}

func (c *call) fillProcesses(a array, list model.List, size int) Status {
	entries := c.device.Processes(list, c.Process.Namespace)
	written := size
	if c.Node.Profile.WideRecords && size == processV2Bytes {
		written = processWideBytes
	}
	var records cstruct.Bytes
	for _, e := range entries {
		full := cstruct.U32(e.PID, 0).U64(e.Bytes).U32(noInstance, noInstance).U64(0)
		records = append(records, full[:written]...)
	}
	// The real driver overran its caller's buffer with wide records; here they are cut off at its end.
	status := c.fill(a, len(entries), records[:len(entries)*size])
	if status == success && list == model.Compute {
		c.effect = c.Node.ListEffect(c.Connected)
	}
	return status
}

func processUtilization(c *call) Status {
	address := c.next()
	a, ok := c.arrayAt(address, c.next())
	if !ok {
		return invalidArgument
	}
	return c.fillSamples(a, c.next(), func(s model.Sample) cstruct.Bytes {
		return cstruct.U32(s.PID, 0).U64(s.Time).U32(s.Percent, 0, 0, 0)
	})
}

// versionedProcessUtilization reads nvmlProcessesUtilizationInfo_v1_t: a version, a count, a time and an array.
func versionedProcessUtilization(c *call) Status {
	address, given, status := c.nextVersioned(24)
	if status != success {
		return status
	}
	a, _ := c.arrayAt(given.U64At(16), address+4)
	return c.fillSamples(a, given.U64At(8), func(s model.Sample) cstruct.Bytes {
		return cstruct.U64(s.Time).U32(s.PID, s.Percent, 0, 0, 0, 0, 0, 0)
	})
}

// fillSamples answers a size probe with the size of the driver's buffer, whatever it
// holds, so that the count cannot grow before the call that follows.
func (c *call) fillSamples(a array, since uint64, layOut func(model.Sample) cstruct.Bytes) Status {
	switch {
	case !c.device.SamplesSupported():
		return notSupported
	case a.capacity == 0:
		return c.fill(a, model.MaxSamples, nil)
	}
	c.sampleCalls[c.device.Index]++
	samples := c.device.Samples(since, c.Process.Namespace, c.sampleCalls[c.device.Index])
	if len(samples) == 0 {
		return notFound
	}
	var records cstruct.Bytes
	for _, s := range samples {
		records = append(records, layOut(s)...)
	}
	return c.fill(a, len(samples), records)
}
