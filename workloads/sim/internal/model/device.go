package model

import (
	"fmt"
	"slices"
	"time"
)

// The card is an 80 GB H100; the sizes and the delay were measured on 580.178.04.
const (
	// Name is every device's name, short enough that monitors do not cut it.
	Name = "Simulated H100"
	// Multiprocessors is every device's count of them.
	Multiprocessors = 132

	mib           = 1 << 20
	totalBytes    = 81559 * mib
	reservedBytes = 480 * mib
	contextBytes  = 518 * mib

	// The device's used memory exceeds its processes' sum by 8.8, 14.4 and 20 MiB
	// with 1, 2 and 3 of them.
	excessBase       = 3264 << 10
	excessPerContext = 5760 << 10

	releaseDelay = 110 * time.Millisecond
)

// maxStale bounds the dead PIDs that the stale-pid fault keeps on each device.
const maxStale = 64

// Device is one GPU.
type Device struct {
	Index int // NVML's
	ID    [16]byte

	node     *Node
	contexts []*Context // oldest first, which is the process list's order
	stale    []Process
	ghost    uint64 // bytes that are in use and that nobody owns
	sampler
}

// Memory is a device's memory in bytes. Total is the sum of the others.
type Memory struct{ Total, Reserved, Used, Free uint64 }

// UUID is the ID as NVML spells it.
func (d *Device) UUID() string {
	return fmt.Sprintf("GPU-%x-%x-%x-%x-%x", d.ID[:4], d.ID[4:6], d.ID[6:8], d.ID[8:10], d.ID[10:])
}

// Memory returns the true figures, which are the same from every namespace.
func (d *Device) Memory() Memory {
	used := d.ghost
	for _, c := range d.contexts {
		used += c.bytes + excessPerContext
	}
	if len(d.contexts) > 0 {
		used += d.firstContextExtra()
	}
	return Memory{Total: totalBytes, Reserved: reservedBytes, Used: used, Free: totalBytes - reservedBytes - used}
}

func (d *Device) firstContextExtra() uint64 {
	if d.node.faults[mps] {
		return excessBase + mpsServerBytes
	}
	return excessBase
}

// Open makes a context for p; it reports false when the device is full.
func (d *Device) Open(p Process) (*Context, bool) {
	if !d.fits(contextBytes + excessPerContext + d.firstContextExtra()) {
		return nil, false
	}
	if n := d.node; n.firstDevice == nil {
		n.firstDevice, n.firstUse = d, n.now
	}
	// A PID that has been reused is no longer stale.
	d.stale = slices.DeleteFunc(d.stale, func(old Process) bool {
		return old.HostPID == p.HostPID || old.Namespace == p.Namespace && old.LocalPID == p.LocalPID
	})
	c := &Context{process: p, device: d, bytes: contextBytes}
	d.contexts = append(d.contexts, c)
	return c, true
}

// fits releases the dead early rather than refuse: processes start here a
// hundred times faster than on hardware, so their remains alone could fill the card.
func (d *Device) fits(bytes uint64) bool {
	if bytes > d.Memory().Free {
		d.reap(d.node.now.Add(releaseDelay))
	}
	return bytes <= d.Memory().Free
}

// reap removes the contexts that are due for release by the given time.
func (d *Device) reap(by time.Time) {
	d.contexts = slices.DeleteFunc(d.contexts, func(c *Context) bool {
		if c.releaseAt.IsZero() || c.releaseAt.After(by) {
			return false
		}
		c.released = true
		if d.node.faults[ghostMemory] {
			d.ghost = min(d.ghost+c.bytes, (totalBytes-reservedBytes)/2)
		}
		if d.node.faults[stalePID] {
			d.stale = append(d.stale[max(0, len(d.stale)+1-maxStale):], c.process)
		}
		return true
	})
}
