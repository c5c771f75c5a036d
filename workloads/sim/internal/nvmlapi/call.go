// Package nvmlapi answers NVML's functions from the model: it checks their
// arguments and lays out their results as nvml.h says. To model another function,
// add it to the table of its subject; the library needs no change.
//
// Which calls work was recorded on an H100, and the figures on an H200, which has
// the same chip. Both had driver 580.178.04.
package nvmlapi

import (
	"maps"
	"slices"
	"time"

	"github.com/gpusoak/gpusoak/workloads/sim/internal/cstruct"
	"github.com/gpusoak/gpusoak/workloads/sim/internal/model"
)

// Status is a value of nvmlReturn_t.
type Status int32

const (
	success          Status = 0
	invalidArgument  Status = 2
	notSupported     Status = 3
	notFound         Status = 6
	insufficientSize Status = 7
	timeout          Status = 10
	gpuIsLost        Status = 15
	versionMismatch  Status = 25
	unknownError     Status = 999
)

// Memory is the calling process's.
type Memory interface {
	Read(address uint64, size int) cstruct.Bytes
	// ReadText reads up to a NUL.
	ReadText(address uint64) string
	Write(address uint64, data cstruct.Bytes)
}

// Client is the library in one process.
type Client struct {
	Node      *model.Node
	Process   model.Process
	Connected time.Time
	Memory    Memory
	// FirstHandle is the handle of device 0, and those of the others follow it.
	FirstHandle uint64

	sampleCalls [model.MaxDevices]int // by index
	// used has the first functions that it called.
	used []string
}

// Result is the outcome of a call.
type Result struct {
	Status Status
	Effect model.Effect
	// Unmodelled is set for a function that no table has.
	Unmodelled bool
}

// call is a call being answered.
type call struct {
	*Client
	// args are the registers of the arguments that have not been used up. Those of
	// an int have anything in their upper half.
	args   []uint64
	device *model.Device // nil unless the first argument was one
	effect model.Effect
}

// answer makes a function's outputs, and returns its status.
type answer func(*call) Status

// table has answers by the name of their function.
type table map[string]answer

// functions is every function that is modelled.
var functions = merge(
	systemFunctions,
	onDevice(identityFunctions),
	onDevice(busFunctions),
	onDevice(sensorFunctions),
	onDevice(clockFunctions),
	onDevice(healthFunctions),
	onDevice(usageFunctions),
	onDevice(processFunctions),
	onDevice(absentFunctions()),
)

func merge(tables ...table) table {
	all := table{}
	for _, t := range tables {
		maps.Copy(all, t)
	}
	return all
}

// Call answers a function. The node may change while the client's memory is read.
func (c *Client) Call(function string, args []uint64) Result {
	respond := functions[function]
	switch {
	case respond == nil:
		return Result{Status: notSupported, Unmodelled: true}
	case c.Node.ShutOut(c.Process.Namespace):
		return Result{Status: unknownError}
	}
	c.noteFunction(function)
	current := &call{Client: c, args: args}
	status := respond(current)
	return Result{Status: status, Effect: current.effect}
}

// noteFunction ends a late client's grace once it has used more functions than a poller does.
// One that goes through all of NVML then meets a fault however quick it is.
func (c *Client) noteFunction(function string) {
	const pollersFunctions = 40
	if len(c.used) == pollersFunctions {
		c.Connected = time.Time{}
	} else if !slices.Contains(c.used, function) {
		c.used = append(c.used, function)
	}
}

// onDevice takes functions whose first argument is a device. Their answers get the arguments after it.
func onDevice(functions table) table {
	wrapped := table{}
	for name, respond := range functions {
		wrapped[name] = func(c *call) Status {
			var status Status
			c.device, status = c.nextDevice()
			if status != success {
				return status
			}
			return respond(c)
		}
	}
	return wrapped
}

// next uses up an argument that is a pointer or has 64 bits.
func (c *call) next() uint64 {
	arg := c.args[0]
	c.args = c.args[1:]
	return arg
}

// nextNumber uses up an argument that is an int or an enum.
func (c *call) nextNumber() uint32 { return uint32(c.next()) }

// nextDevice uses up an argument that is a device's handle.
func (c *call) nextDevice() (*model.Device, Status) {
	index := c.next() - c.FirstHandle
	if index >= uint64(len(c.Node.Devices)) {
		return nil, invalidArgument
	}
	device := c.Node.Devices[index]
	if device.Lost() {
		return nil, gpuIsLost
	}
	return device, success
}

func (c *call) handle(d *model.Device) cstruct.Bytes {
	return cstruct.U64(c.FirstHandle + uint64(d.Index))
}

// put writes each output to where the next argument points.
func (c *call) put(outputs ...cstruct.Bytes) Status {
	for _, address := range c.args[:len(outputs)] {
		if address == 0 {
			return invalidArgument
		}
	}
	for _, output := range outputs {
		c.Memory.Write(c.next(), output)
	}
	return success
}

// putText takes the next two arguments for a buffer and its size.
func (c *call) putText(text string) Status {
	address := c.next()
	size := c.nextNumber()
	switch {
	case address == 0:
		return invalidArgument
	case uint64(len(text)) >= uint64(size):
		return insufficientSize
	}
	c.Memory.Write(address, cstruct.Chars(text, len(text)+1))
	return success
}

// array is the caller's room for a list, with the address of the count that gives its capacity.
type array struct {
	address, countAddress uint64
	capacity              uint32
}

// arrayAt reports false if there is no count. Without an array, a call only asks how many there are.
func (c *call) arrayAt(address, countAddress uint64) (array, bool) {
	a := array{address: address, countAddress: countAddress}
	if countAddress != 0 && address != 0 {
		a.capacity = c.Memory.Read(countAddress, 4).U32At(0)
	}
	return a, countAddress != 0
}

// nextArray uses up two arguments: the address of a count, and an array.
func (c *call) nextArray() (array, bool) {
	countAddress := c.next()
	return c.arrayAt(c.next(), countAddress)
}

// fill sets the count, and writes the records if they fit.
func (c *call) fill(a array, count int, records cstruct.Bytes) Status {
	c.Memory.Write(a.countAddress, cstruct.U32(uint32(count)))
	if uint64(count) > uint64(a.capacity) {
		return insufficientSize
	}
	c.Memory.Write(a.address, records)
	return success
}

// putList takes the next two arguments for the address of a count, and an array.
func (c *call) putList(count int, records cstruct.Bytes) Status {
	a, ok := c.nextArray()
	if !ok {
		return invalidArgument
	}
	return c.fill(a, count, records)
}
