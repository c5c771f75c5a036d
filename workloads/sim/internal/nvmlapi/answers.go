package nvmlapi

import (
	"github.com/gpusoak/gpusoak/workloads/sim/internal/cstruct"
	"github.com/gpusoak/gpusoak/workloads/sim/internal/model"
)

// The common shapes of an answer, from which the tables are made.

// refuse has no output.
func refuse(status Status) answer {
	return func(*call) Status { return status }
}

// declined is the answer to what the card does not support.
var declined = refuse(notSupported)

// numbers gives an unsigned int to each of the next arguments.
func numbers(values ...uint32) answer {
	var outputs []cstruct.Bytes
	for _, v := range values {
		outputs = append(outputs, cstruct.U32(v))
	}
	return func(c *call) Status { return c.put(outputs...) }
}

// fixed gives a structure that never changes.
func fixed(output cstruct.Bytes) answer {
	return func(c *call) Status { return c.put(output) }
}

// number gives an unsigned int that depends on the device.
func number(read func(*model.Device) uint32) answer {
	return func(c *call) Status { return c.put(cstruct.U32(read(c.device))) }
}

// bigNumber gives an unsigned long long that depends on the device.
func bigNumber(read func(*model.Device) uint64) answer {
	return func(c *call) Status { return c.put(cstruct.U64(read(c.device))) }
}

// text fills a buffer, whose size is the argument after it.
func text(value string) answer {
	return func(c *call) Status { return c.putText(value) }
}

// list fills an array of unsigned ints, which follows the address of its count.
func list(values ...uint32) answer {
	return func(c *call) Status { return c.putList(len(values), cstruct.U32(values...)) }
}

// byKind picks an answer by the next argument, an enum. A value beyond them is invalid.
func byKind(answers ...answer) answer {
	return func(c *call) Status {
		kind := c.nextNumber()
		if uint64(kind) >= uint64(len(answers)) {
			return invalidArgument
		}
		return answers[kind](c)
	}
}

// anyOf gives one answer for every value of an enum that has so many.
func anyOf(kinds uint32, respond answer) answer {
	return func(c *call) Status {
		if c.nextNumber() >= kinds {
			return invalidArgument
		}
		return respond(c)
	}
}

// structVersion is NVML_STRUCT_VERSION.
func structVersion(version, size int) uint32 { return uint32(version<<24 | size) }

// nextVersioned uses up an argument that points to a structure which begins with its version, 1.
// It returns the structure's address and contents.
func (c *call) nextVersioned(size int) (uint64, cstruct.Bytes, Status) {
	address := c.next()
	switch {
	case address == 0:
		return 0, nil, invalidArgument
	// The version is read alone, as a structure of another version may be shorter.
	case c.Memory.Read(address, 4).U32At(0) != structVersion(1, size):
		return 0, nil, versionMismatch
	}
	return address, c.Memory.Read(address, size), success
}

// versioned fills a structure whose only input is its version. Fields are the rest of it, with any padding.
func versioned(version int, fields func(*call) cstruct.Bytes) answer {
	return func(c *call) Status {
		address := c.next()
		if address == 0 {
			return invalidArgument
		}
		given := c.Memory.Read(address, 4).U32At(0)
		rest := fields(c)
		if given != structVersion(version, 4+len(rest)) {
			return versionMismatch
		}
		c.Memory.Write(address+4, rest)
		return success
	}
}

// versionedZeros fills a structure of that size and of version 1 with zeros.
func versionedZeros(size int) answer { return zerosOfVersions(map[int]int{1: size}) }

// zerosOfVersions fills a structure with zeros. It takes the size of each version.
func zerosOfVersions(sizes map[int]int) answer {
	return func(c *call) Status {
		address := c.next()
		if address == 0 {
			return invalidArgument
		}
		given := c.Memory.Read(address, 4).U32At(0)
		for version, size := range sizes {
			if given == structVersion(version, size) {
				c.Memory.Write(address+4, cstruct.Zeros(size-4))
				return success
			}
		}
		return versionMismatch
	}
}
