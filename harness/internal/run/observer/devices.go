package observer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

// addDevice takes NVML's answer to the request for a handle. A GPU that is lost,
// broken or forbidden is put down as such, and does not hide the others.
func (l *library) addDevice(facts *Facts, index int, handle nvml.Device, status nvml.Return) {
	gpu := result.GPU{Index: index}
	call := "nvmlDeviceGetHandleByIndex"
	if status == nvml.SUCCESS {
		call, status = l.readDevice(handle, &gpu)
	}
	d := &device{library: l, handle: handle, index: index, uuid: gpu.UUID}
	switch status {
	case nvml.SUCCESS:
		facts.GPUs = append(facts.GPUs, gpu)
		l.devices = append(l.devices, d)
		var poll record.Poll
		if d.readMemory(&poll) == nvml.SUCCESS && !poll.WithReserved {
			facts.Used = append(facts.Used, record.Share{Name: gpu.UUID, Amount: int64(poll.Used)})
		}
	case nvml.ERROR_NO_PERMISSION, nvml.ERROR_NOT_SUPPORTED:
		facts.Forbidden++
	case nvml.ERROR_GPU_IS_LOST:
		facts.Faults = append(facts.Faults, record.LossOf(d.name(), call))
	default:
		text := fmt.Sprintf("%s cannot be opened: %s answered %s", d.name(), call, describe(status))
		facts.Faults = append(facts.Faults, record.Event{Kind: record.GPUBroken, Text: text})
	}
}

// readDevice fills in a GPU's facts. It fails, with the call's name, if the GPU has no UUID or is lost.
func (l *library) readDevice(handle nvml.Device, gpu *result.GPU) (string, nvml.Return) {
	uuid, status := handle.GetUUID()
	if status != nvml.SUCCESS {
		return "nvmlDeviceGetUUID", status
	}
	gpu.UUID = uuid
	for _, read := range factReaders {
		if l.has(read.call) && read.into(handle, gpu) == nvml.ERROR_GPU_IS_LOST {
			return read.call, nvml.ERROR_GPU_IS_LOST
		}
	}
	// Drivers before 550 cannot be asked, and always make Grace Hopper's memory a NUMA node.
	if !l.has(numaCall) {
		gpu.NUMA = strings.Contains(gpu.Name, "GH200")
	}
	return "", nvml.SUCCESS
}

const numaCall = "nvmlDeviceGetNumaNodeId"

// factReaders each read one fact that a GPU may lack.
var factReaders = []struct {
	call string
	into func(nvml.Device, *result.GPU) nvml.Return
}{
	{"nvmlDeviceGetName", func(handle nvml.Device, gpu *result.GPU) (status nvml.Return) {
		gpu.Name, status = handle.GetName()
		return status
	}},
	{record.MemoryCall, func(handle nvml.Device, gpu *result.GPU) nvml.Return {
		memory, status := handle.GetMemoryInfo()
		if status == nvml.SUCCESS {
			gpu.MemoryBytes = int64(memory.Total)
		}
		return status
	}},
	{"nvmlDeviceGetMigMode", func(handle nvml.Device, gpu *result.GPU) nvml.Return {
		mode, _, status := handle.GetMigMode()
		gpu.MIG = status == nvml.SUCCESS && mode == nvml.DEVICE_MIG_ENABLE
		return status
	}},
	{"nvmlDeviceGetComputeMode", func(handle nvml.Device, gpu *result.GPU) nvml.Return {
		mode, status := handle.GetComputeMode()
		switch {
		case status != nvml.SUCCESS:
		case mode == nvml.COMPUTEMODE_PROHIBITED:
			gpu.ComputeMode = record.Prohibited
		case mode == nvml.COMPUTEMODE_EXCLUSIVE_PROCESS || mode == nvml.COMPUTEMODE_EXCLUSIVE_THREAD:
			gpu.ComputeMode = record.Exclusive
		}
		return status
	}},
	// This is the node that the GPU's own memory makes, not the one that it is near. Other GPUs do not support it.
	{numaCall, func(handle nvml.Device, gpu *result.GPU) nvml.Return {
		node, status := handle.GetNumaNodeId()
		gpu.NUMA = status == nvml.SUCCESS && int32(node) >= 0
		return status
	}},
}

func (d *device) name() string {
	if d.uuid == "" {
		return fmt.Sprintf("GPU %d", d.index)
	}
	return fmt.Sprintf("GPU %d (%s)", d.index, d.uuid)
}

// noteLoss reports the GPU as lost, once, if that is what a call answered.
func (d *device) noteLoss(call string, status nvml.Return) {
	if status != nvml.ERROR_GPU_IS_LOST || d.lost {
		return
	}
	d.lost = true
	event := record.LossOf(d.name(), call)
	d.send(Message{Event: &event})
}

// watch narrows the devices to those named, reports those that are not there, and asks for Xid events.
func (l *library) watch(uuids []string) {
	all := l.devices
	l.devices = nil
	for _, d := range all {
		if slices.Contains(uuids, d.uuid) {
			l.devices = append(l.devices, d)
		} else {
			l.others = append(l.others, d)
		}
	}
	for _, uuid := range uuids {
		if !slices.ContainsFunc(l.devices, func(d *device) bool { return d.uuid == uuid }) {
			text := uuid + " is not among the GPUs that NVML can open"
			l.send(Message{Event: &record.Event{Kind: record.GPUUnseen, Text: text}})
		}
	}
	l.listenForXids()
}

// checkOthers makes one cheap call on each GPU that is not of the run, only to hear if it is lost.
func (l *library) checkOthers() {
	for _, d := range l.others {
		d.call(record.MemoryCall, func() nvml.Return {
			_, status := d.handle.GetMemoryInfo()
			return status
		})
	}
}
