package model

import (
	"math"
	"slices"
	"time"
)

const (
	// pageBytes is the unit in which the driver hands out device memory.
	pageBytes = 2 * mib
	// firstAddress only has to look like a device pointer.
	firstAddress = 0x7f00_0000_0000

	// sliceWait is how much each other busy context delays a kernel. With this value,
	// two workers keep the device as busy as they did in a recording of real hardware.
	sliceWait = 500 * time.Microsecond
	// longestKernel keeps a nonsense duration from overflowing the clock.
	longestKernel = 365 * 24 * time.Hour
)

// Context is the CUDA context of one process on one device.
type Context struct {
	process Process
	device  *Device

	bytes       uint64            // its allocations and the context's own
	allocations map[uint64]uint64 // size by address
	nextOffset  uint64

	busyUntil time.Time // when its last kernel ends; zero if it has launched none
	releaseAt time.Time // zero while it lives
	released  bool
}

// Allocate returns the address of new device memory; it reports false when the
// device is full.
func (c *Context) Allocate(size uint64) (address uint64, ok bool) {
	if size > totalBytes {
		return 0, false
	}
	size = (size + pageBytes - 1) / pageBytes * pageBytes
	if !c.device.fits(size) {
		return 0, false
	}
	if c.allocations == nil {
		c.allocations = map[uint64]uint64{}
	}
	address = firstAddress + c.nextOffset
	c.allocations[address] = size
	c.nextOffset += size
	c.bytes += size
	c.device.node.worked = true
	return address, true
}

// Free gives an allocation back; it reports false for an unknown address.
func (c *Context) Free(address uint64) bool {
	size, ok := c.allocations[address]
	delete(c.allocations, address)
	c.bytes -= size
	return ok
}

// LaunchGrid queues a kernel each of whose threads spins for so many nanoseconds. Blocks
// that do not fit on the device at once run in waves, one after another.
func (c *Context) LaunchGrid(nanoseconds, blocks, threads uint64) {
	const blocksPerMultiprocessor, warpsPerMultiprocessor, warpThreads = 32, 64, 32
	warps := math.Ceil(float64(threads) / warpThreads)
	atOnce := Multiprocessors * min(blocksPerMultiprocessor, max(1, math.Floor(warpsPerMultiprocessor/warps)))
	waves := math.Ceil(float64(blocks) / atOnce)
	c.Launch(uint64(min(waves*float64(nanoseconds), float64(longestKernel))))
}

// Launch queues a kernel that spins for so many nanoseconds. Such a kernel
// watches the GPU's clock, which runs on through other processes' time slices:
// sharing delays it by the wait for a slice and does not stretch it.
func (c *Context) Launch(nanoseconds uint64) {
	start := latest(c.busyUntil, c.device.node.now)
	length := time.Duration(min(nanoseconds, uint64(longestKernel)))
	for _, other := range c.device.contexts {
		if other.busyUntil.After(start) {
			length += sliceWait
		}
	}
	c.busyUntil = start.Add(length)
	c.device.node.worked = true
}

// Pending is how long the queued kernels still take.
func (c *Context) Pending() time.Duration { return max(0, c.busyUntil.Sub(c.device.node.now)) }

// Destroy releases the context at once, as its process asked. Before the onset, and until some
// context has had memory or a kernel, it was only a trial, as before a run, and does not start the onset.
func (c *Context) Destroy() {
	n := c.device.node
	isTrial := !n.worked && !n.pastOnset()
	c.end(0)
	inUse := slices.ContainsFunc(n.Devices, func(d *Device) bool { return len(d.contexts) > 0 })
	if isTrial && !inUse {
		n.firstDevice = nil
	}
}

// Abandon releases the context a moment after its process died.
func (c *Context) Abandon() { c.end(releaseDelay) }

func (c *Context) end(delay time.Duration) {
	now := c.device.node.now
	c.busyUntil = earliest(c.busyUntil, now)
	c.releaseAt = now.Add(delay)
	c.allocations = nil
	c.device.releaseDue(now)
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func earliest(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}
