package server

import (
	"fmt"

	"github.com/gpusoak/gpusoak/workloads/sim/internal/cstruct"
	"github.com/gpusoak/gpusoak/workloads/sim/internal/model"
)

const (
	cudaInvalidValue   status = 1
	cudaOutOfMemory    status = 2
	cudaNotInitialized status = 3
	cudaNoDevice       status = 100
	cudaInvalidDevice  status = 101
	cudaInvalidContext status = 201
	cudaUnknown        status = 999
)

// cudaAttributes are an H100's, by CUdevice_attribute.
var cudaAttributes = map[uint64]int{
	1:  1024,      // threads in a block
	2:  1024,      // and along its x,
	3:  1024,      // y
	4:  64,        // and z
	5:  1<<31 - 1, // blocks along a grid's x,
	6:  65535,     // y
	7:  65535,     // and z
	10: 32,        // threads in a warp
	16: model.Multiprocessors,
	17: 0,    // kernels have no time limit
	18: 0,    // it is not integrated with the host's memory
	20: 0,    // the compute mode is the default
	32: 1,    // ECC is on
	34: 0,    // PCI device
	39: 2048, // threads on a multiprocessor
	41: 1,    // addressing is unified
	50: 0,    // PCI domain
	75: 9,    // compute capability, major
	76: 0,    // and minor
}

// cudaPCIBus is the one attribute in which the devices differ.
const cudaPCIBus = 33

// cudaDevice is a device as one process holds it.
type cudaDevice struct {
	device  *model.Device
	context *model.Context // the primary context; nil unless retained
	retains int
}

// answerCUDA expects the device's ordinal, where a call has one, as the first argument.
func (s *session) answerCUDA(req request) reply {
	switch {
	case req.op == "cuda.init":
		return s.initCUDA(req.arg[0] != 0, req.arg[1] != 0, req.text)
	case s.cuda == nil:
		return reply{status: cudaNotInitialized}
	case req.op == "cuda.count":
		return number(len(s.cuda))
	}
	var d *cudaDevice
	if ordinal := req.arg[0]; ordinal < uint64(len(s.cuda)) {
		d = &s.cuda[ordinal]
	}
	if d != nil && d.device.Lost() {
		return reply{status: cudaUnknown}
	}
	switch req.op {
	case "cuda.allocate", "cuda.free", "cuda.memory", "cuda.launch", "cuda.pending", "cuda.release":
		if d == nil || d.context == nil {
			return reply{status: cudaInvalidContext}
		}
		return d.answerInContext(req)
	}
	if d == nil {
		return reply{status: cudaInvalidDevice}
	}
	return d.answer(req, s.process)
}

// initCUDA is cuInit. Visible is the caller's CUDA_VISIBLE_DEVICES, and restricted says that it was set.
func (s *session) initCUDA(restricted, byBus bool, visible string) reply {
	if s.cuda != nil {
		return reply{}
	}
	devices := s.node.CUDAOrder(byBus)
	if restricted {
		devices = model.Visible(devices, visible)
	}
	if len(devices) == 0 {
		return reply{status: cudaNoDevice}
	}
	for _, d := range devices {
		s.cuda = append(s.cuda, cudaDevice{device: d})
	}
	return reply{}
}

func (d *cudaDevice) answer(req request, caller model.Process) reply {
	switch req.op {
	case "cuda.device":
		return number(int(req.arg[0]))
	case "cuda.uuid":
		return reply{data: d.device.ID[:]}
	case "cuda.name":
		size := min(req.arg[1], uint64(len(model.Name)+1))
		return reply{data: cstruct.Chars(model.Name, int(size))}
	case "cuda.bus-id":
		id := fmt.Sprintf("0000:%02X:00.0", d.device.Bus())
		size := min(req.arg[1], uint64(len(id)+1))
		return reply{data: cstruct.Chars(id, int(size))}
	case "cuda.total":
		m := d.device.Memory()
		return reply{data: cstruct.U64(m.Total - m.Reserved)}
	case "cuda.active":
		return number(min(d.retains, 1))
	case "cuda.attribute":
		if req.arg[1] == cudaPCIBus {
			return number(int(d.device.Bus()))
		}
		if value, ok := cudaAttributes[req.arg[1]]; ok {
			return number(value)
		}
	case "cuda.retain":
		if d.context == nil {
			context, ok := d.device.Open(caller)
			if !ok {
				return reply{status: cudaOutOfMemory}
			}
			d.context = context
		}
		d.retains++
		return reply{}
	}
	return reply{status: cudaInvalidValue}
}

func (d *cudaDevice) answerInContext(req request) reply {
	arg := req.arg[1]
	switch req.op {
	case "cuda.allocate":
		if arg == 0 {
			return reply{status: cudaInvalidValue}
		}
		address, ok := d.context.Allocate(arg)
		if !ok {
			return reply{status: cudaOutOfMemory}
		}
		return reply{data: cstruct.U64(address)}
	case "cuda.free":
		if arg != 0 && !d.context.Free(arg) {
			return reply{status: cudaInvalidValue}
		}
	case "cuda.memory":
		m := d.device.Memory()
		return reply{data: cstruct.U64(m.Free, m.Total-m.Reserved)}
	case "cuda.launch":
		d.context.LaunchGrid(arg, req.arg[2], req.arg[3])
	case "cuda.pending":
		return reply{value: uint64(d.context.Pending())}
	case "cuda.release":
		d.retains--
		if d.retains == 0 {
			d.context.Destroy()
			d.context = nil
		}
	}
	return reply{}
}

// abandon releases the contexts of a caller that has gone away.
func (s *session) abandon() {
	s.node.Disconnect(s.process)
	for _, d := range s.cuda {
		if d.context != nil {
			d.context.Abandon()
		}
	}
}
