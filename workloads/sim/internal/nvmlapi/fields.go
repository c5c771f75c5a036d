package nvmlapi

import (
	"github.com/gpusoak/gpusoak/workloads/sim/internal/cstruct"
	"github.com/gpusoak/gpusoak/workloads/sim/internal/model"
)

// valueType is an nvmlValueType_t.
type valueType uint32

const (
	unsignedInt      valueType = 1
	unsignedLongLong valueType = 3
	signedInt        valueType = 5
)

// fieldBytes is the size of nvmlFieldValue_t, which begins with the two inputs: an ID and a scope.
const fieldBytes = 40

// fieldRange is the fields from one NVML_FI_ ID to another, which have the same value.
type fieldRange struct {
	first, last uint32
	kind        valueType
	read        func(*model.Device) uint64
}

// fields are those that the card answered. It does not support the others, of which most are NVLink's.
var fields = []fieldRange{
	{1, 2, unsignedLongLong, always(1)},                  // ECC is on, and will be
	{3, 6, unsignedLongLong, always(0)},                  // ECC errors
	{74, 77, unsignedLongLong, always(0)},                // time held back by power, heat, sync boost and the board
	{78, 78, unsignedLongLong, idleNanoseconds},          // by low utilization
	{79, 79, unsignedLongLong, always(0)},                // for reliability
	{80, 81, unsignedLongLong, idleNanoseconds},          // time below the application and base clocks
	{82, 82, unsignedInt, wide((*model.Device).Celsius)}, // of the memory
	{83, 83, unsignedLongLong, (*model.Device).Millijoules},
	{94, 95, unsignedInt, always(0)},        // PCIe replays
	{142, 145, unsignedLongLong, always(0)}, // remapped rows
	{147, 147, unsignedInt, always(0)},      // links to NVSwitches
	{169, 169, unsignedInt, always(0)},      // PCIe recoveries
	{173, 183, unsignedInt, always(0)},      // PCIe errors
	{184, 184, unsignedInt, always(1)},      // MIG needs no reset
	{185, 185, unsignedInt, wide((*model.Device).Milliwatts)},
	{186, 186, unsignedInt, wide((*model.Device).InstantMilliwatts)},
	{187, 187, unsignedInt, always(leastPowerLimit)},
	{188, 190, unsignedInt, always(powerLimit)}, // the greatest, default and current limits
	{191, 191, unsignedLongLong, (*model.Device).Millijoules},
	{192, 192, unsignedInt, always(powerLimit)}, // the limit that was asked for
	{193, 193, signedInt, always(-8)},           // the margins of shutdown,
	{194, 194, signedInt, always(-2)},           // of slowdown,
	{195, 196, signedInt, always(0)},            // and of the hottest memory and GPU
	{197, 198, unsignedInt, always(0)},          // bytes over PCIe
	{199, 199, unsignedInt, always(1)},          // MIG can be queried while it is off
	{226, 230, unsignedInt, always(0)},          // no reset or other recovery is needed
	{269, 271, unsignedLongLong, always(0)},     // time slowed by heat and the power brake
}

func always(value int64) func(*model.Device) uint64 {
	return func(*model.Device) uint64 { return uint64(value) }
}

func wide(read func(*model.Device) uint32) func(*model.Device) uint64 {
	return func(d *model.Device) uint64 { return uint64(read(d)) }
}

// fieldValues succeeds even if no field does: each has a status of its own.
func fieldValues(c *call) Status {
	const mostFields = 1 << 16 // far more than there are, in every scope
	count := c.nextNumber()
	address := c.next()
	if address == 0 || count == 0 || count > mostFields {
		return invalidArgument
	}
	asked := c.Memory.Read(address, int(count)*fieldBytes)
	var values cstruct.Bytes
	for at := 0; at < len(asked); at += fieldBytes {
		id := asked.U32At(at)
		values = values.U32(id, asked.U32At(at+4)).U64(c.Node.Microseconds(), 0)
		values = append(values, fieldValue(c.device, id)...)
	}
	c.Memory.Write(address, values)
	return success
}

// fieldValue gives a field's type, status and value.
func fieldValue(d *model.Device, id uint32) cstruct.Bytes {
	const idLimit = 308 // NVML_FI_MAX
	for _, f := range fields {
		if id < f.first || id > f.last {
			continue
		}
		head := cstruct.U32(uint32(f.kind), uint32(success))
		if f.kind == unsignedLongLong {
			return head.U64(f.read(d))
		}
		return head.U32(uint32(f.read(d)), 0)
	}
	status := notSupported
	if id == 0 || id >= idLimit {
		status = invalidArgument
	}
	return cstruct.U32(uint32(unsignedLongLong), uint32(status)).U64(0)
}
