package observer

import (
	"runtime"
	"strings"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

type device struct {
	*library
	handle nvml.Device
	index  int
	uuid   string
	lost   bool   // it has been reported as lost
	xids   bool   // its Xid events are listened for
	since  uint64 // the stamp of the newest utilization sample
}

// pollLists asks only for the processes on the GPU.
func (d *device) pollLists() *TimedPoll {
	p := &TimedPoll{Poll: record.Poll{GPU: d.uuid, Xids: d.xids}, Began: record.Monotonic()}
	p.Processes, p.List = d.list(record.ListCall, d.handle.GetComputeRunningProcesses)
	// A driver that lacks these lists has no such processes.
	p.Graphics, _ = d.list("nvmlDeviceGetGraphicsRunningProcesses", d.handle.GetGraphicsRunningProcesses)
	p.MPS, _ = d.list("nvmlDeviceGetMPSComputeRunningProcesses", d.handle.GetMPSComputeRunningProcesses)
	notAsked := record.Call{Error: record.NotAsked}
	p.Memory, p.Utilization, p.Rates = notAsked, notAsked, notAsked
	p.Ended = record.Monotonic()
	return p
}

func (d *device) poll() *TimedPoll {
	p := d.pollLists()
	if d.xids {
		p.XidError = d.waitError
	}
	p.Memory = d.call(record.MemoryCall, func() nvml.Return { return d.readMemory(&p.Poll) })
	p.Utilization = d.call(record.UtilizationCall, func() nvml.Return { return d.readSamples(&p.Poll, time.Now()) })
	p.Rates = d.call(record.RatesCall, func() nvml.Return {
		rates, status := d.handle.GetUtilizationRates()
		p.Busy = rates.Gpu
		return status
	})
	p.Ended = record.Monotonic()
	return p
}

// call times one NVML function. go-nvml slices beyond its buffer when a reply has grown
// since it asked for the size, which churn makes happen; that reply is dropped. Any other panic is an error.
func (d *device) call(name string, do func() nvml.Return) (call record.Call) {
	if !d.has(name) {
		return record.Call{Error: record.NoSymbol}
	}
	defer func() {
		if fault := recover(); fault != nil {
			runtimeError, ok := fault.(runtime.Error)
			switch {
			case !ok:
				panic(fault)
			case name == record.UtilizationCall && isOverrun(runtimeError):
				call = record.Call{Error: record.Raced}
			default:
				call = record.Call{Error: "a panic on its reply (" + runtimeError.Error() + ")"}
			}
		}
	}()
	var status nvml.Return
	call.Micros = d.timed(name, func() { status = do() }).Microseconds()
	d.noteLoss(name, status)
	call.Error = describe(status)
	if status == nvml.ERROR_INSUFFICIENT_SIZE {
		call.Error = record.Raced
	}
	return call
}

func isOverrun(err runtime.Error) bool {
	return strings.Contains(err.Error(), "slice bounds out of range")
}

func (d *device) list(name string, get func() ([]nvml.ProcessInfo, nvml.Return)) ([]record.Listed, record.Call) {
	var listed []record.Listed
	call := d.call(name, func() nvml.Return {
		entries, status := get()
		for _, entry := range entries {
			listed = append(listed, record.Listed{PID: entry.Pid, Bytes: entry.UsedGpuMemory})
		}
		return status
	})
	return listed, call
}

func (d *device) readMemory(p *record.Poll) nvml.Return {
	if d.has("nvmlDeviceGetMemoryInfo_v2") {
		if memory, status := d.handle.GetMemoryInfo_v2(); status == nvml.SUCCESS {
			p.Used = memory.Used
			return status
		}
	}
	memory, status := d.handle.GetMemoryInfo()
	p.Used = memory.Used
	p.WithReserved = true
	return status
}

// readSamples asks for the utilization samples that are newer than the last one seen.
func (d *device) readSamples(p *record.Poll, wall time.Time) nvml.Return {
	// Stamps are by the wall clock, so one from the future, or a clock that was
	// set back, would otherwise silence all later samples.
	now := uint64(wall.UnixMicro())
	if d.since == 0 || d.since > now {
		d.since = now
	}
	p.Since = d.since
	samples, status := d.handle.GetProcessUtilization(d.since)
	askedForNoRoom := status == nvml.ERROR_INSUFFICIENT_SIZE && len(samples) == 0
	if status == nvml.ERROR_NOT_FOUND || askedForNoRoom {
		// There are no samples. None that is over a second old will still come, so move
		// on: otherwise the next reply would be an average over the whole quiet time.
		d.since = max(d.since, now-uint64(time.Second/time.Microsecond))
		return nvml.SUCCESS
	}
	if status != nvml.SUCCESS {
		return status // whatever came with an error is zeroed memory
	}
	for _, s := range samples {
		if s == (nvml.ProcessUtilizationSample{}) {
			continue // room that the driver asked for and did not fill
		}
		sample := record.Sample{PID: s.Pid, Stamp: s.TimeStamp, SM: s.SmUtil, Memory: s.MemUtil}
		p.Samples = append(p.Samples, sample)
		d.since = max(d.since, s.TimeStamp)
	}
	return status
}
