package server

import (
	"fmt"
	"math"

	"github.com/gpusoak/gpusoak/workloads/sim/internal/model"
)

const (
	nvmlInvalidArgument  status = 2
	nvmlNotSupported     status = 3
	nvmlNotFound         status = 6
	nvmlInsufficientSize status = 7
	nvmlTimeout          status = 10
)

// The sizes of a process record: in the v1 calls, in the later ones, and as the
// drivers with wide records wrote the later ones.
const (
	processV1Bytes   = 16
	processV2Bytes   = 24
	processWideBytes = 32
)

// answerNVML expects the device's index as the first argument, and the capacity of
// the caller's buffer as the second.
func (s *session) answerNVML(req request) reply {
	profile, devices := s.node.Profile, s.node.Devices
	switch req.op {
	case "nvml.init":
		return reply{}
	case "nvml.count":
		return number(len(devices))
	case "nvml.driver-version":
		return text(profile.Version, req.arg[1])
	case "nvml.version":
		return text(fmt.Sprintf("%d.%s", profile.CUDA/1000, profile.Version), req.arg[1])
	case "nvml.by-uuid":
		for _, d := range devices {
			if d.UUID() == req.text {
				return reply{value: uint64(d.Index)}
			}
		}
		return reply{status: nvmlNotFound}
	case "nvml.xid":
		for _, d := range devices {
			code, failed := d.Xid()
			awaited := req.arg[0]&(1<<d.Index) != 0
			if failed && awaited {
				return reply{value: uint64(d.Index), data: cStruct{}.u32(code)}
			}
		}
		return reply{status: nvmlTimeout}
	}
	if req.arg[0] >= uint64(len(devices)) {
		return reply{status: nvmlInvalidArgument}
	}
	return s.answerDevice(devices[req.arg[0]], req)
}

func (s *session) answerDevice(d *model.Device, req request) reply {
	capacity := req.arg[1]
	switch req.op {
	case "nvml.by-index":
		return reply{value: uint64(d.Index)}
	case "nvml.index":
		return number(d.Index)
	case "nvml.zero":
		return number(0)
	case "nvml.uuid":
		return text(d.UUID(), capacity)
	case "nvml.name":
		return text(model.Name, capacity)
	case "nvml.pci":
		return pciInfo(uint32(d.Index + 1))
	case "nvml.mig":
		if d.MIG() {
			return number(1)
		}
		return number(0)
	case "nvml.memory-v1":
		m := d.Memory()
		return reply{data: cStruct{}.u64(m.Total, m.Free, m.Used+m.Reserved)}
	case "nvml.memory-v2":
		const version = 2<<24 | 40
		m := d.Memory()
		return reply{data: cStruct{}.u32(version, 0).u64(m.Total, m.Reserved, m.Free, m.Used)}
	case "nvml.utilization":
		if percent, ok := d.Utilization(); ok {
			return reply{data: cStruct{}.u32(percent, 0)}
		}
	case "nvml.processes-v1":
		return s.processes(d, model.List(req.arg[2]), capacity, processV1Bytes)
	case "nvml.processes-v2":
		return s.processes(d, model.List(req.arg[2]), capacity, processV2Bytes)
	case "nvml.samples":
		if d.SamplesSupported() {
			return s.samples(d, req.arg[2], capacity)
		}
	}
	return reply{status: nvmlNotSupported}
}

func (s *session) processes(d *model.Device, list model.List, capacity uint64, size int) reply {
	entries := d.Processes(list, s.process.Namespace)
	r := reply{value: uint64(len(entries))}
	if r.value > capacity {
		r.status = nvmlInsufficientSize
		return r
	}
	if list == model.Compute {
		r.effect = s.node.ListEffect(s.connected)
	}
	written := size
	if s.node.Profile.WideRecords && size == processV2Bytes {
		written = processWideBytes
	}
	for _, e := range entries {
		const noInstance = math.MaxUint32
		full := cStruct{}.u32(e.PID, 0).u64(e.Bytes).u32(noInstance, noInstance).u64(0)
		r.data = append(r.data, full[:written]...)
	}
	// The real driver overran its caller's buffer with wide records; here they are cut off at its end.
	r.data = r.data[:len(entries)*size]
	return r
}

// samples answers a size probe with the size of the driver's buffer, whatever it
// holds, so that the count cannot grow before the call that follows.
func (s *session) samples(d *model.Device, since, capacity uint64) reply {
	if capacity == 0 {
		return reply{status: nvmlInsufficientSize, value: model.MaxSamples}
	}
	s.sampleCalls[d.Index]++
	samples := d.Samples(since, s.process.Namespace, s.sampleCalls[d.Index])
	r := reply{value: uint64(len(samples))}
	switch {
	case r.value == 0:
		r.status = nvmlNotFound
	case r.value > capacity:
		r.status = nvmlInsufficientSize
	default:
		for _, sample := range samples {
			r.data = r.data.u32(sample.PID, 0).u64(sample.Time).u32(sample.Percent, 0, 0, 0)
		}
	}
	return r
}

func text(s string, capacity uint64) reply {
	if uint64(len(s)) >= capacity {
		return reply{status: nvmlInsufficientSize}
	}
	return reply{data: cStruct{}.chars(s, len(s)+1)}
}

func pciInfo(bus uint32) reply {
	const h100 = 0x2330_10de // device and vendor
	address := fmt.Sprintf("0000:%02X:00.0", bus)
	return reply{data: cStruct{}.chars(address, 16).u32(0, bus, 0, h100, 0).chars("0000"+address, 32)}
}
