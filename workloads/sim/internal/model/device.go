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

	// releaseDelay is how long the driver keeps the context of a process that died.
	releaseDelay = 110 * time.Millisecond
)

// maxStale bounds the dead PIDs that the stale-pid fault keeps on each device.
const maxStale = 64

// Device is one GPU.
type Device struct {
	Index int // NVML's
	ID    [16]byte

	node       *Node
	contexts   []*Context // oldest first, which is the process list's order
	stale      []Process  // dead, and still listed by the stale-pid fault
	ghostBytes uint64     // of dead processes, and still in use by the ghost-memory fault
	sampler
	meter
}

// Memory is a device's memory in bytes. Total is the sum of the others.
type Memory struct{ Total, Reserved, Used, Free uint64 }

// UUID is the ID as NVML spells it.
func (d *Device) UUID() string {
	return fmt.Sprintf("GPU-%x-%x-%x-%x-%x", d.ID[:4], d.ID[4:6], d.ID[6:8], d.ID[8:10], d.ID[10:])
}

// Bus is the number of the device's PCI bus.
func (d *Device) Bus() uint32 { return uint32(d.Index + 1) }

// Memory returns the true figures, which are the same from every namespace.
func (d *Device) Memory() Memory {
	used := d.ghostBytes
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

// Open makes a context for p. It returns false when the device is full.
func (d *Device) Open(p Process) (*Context, bool) {
	if !d.fits(contextBytes + excessPerContext + d.firstContextExtra()) {
		return nil, false
	}
	if d.node.firstDevice == nil {
		d.node.firstDevice = d
		d.node.firstUse = d.node.now
	}
	// A PID that has been reused is no longer stale.
	d.stale = slices.DeleteFunc(d.stale, func(old Process) bool {
		sameLocalPID := old.Namespace == p.Namespace && old.LocalPID == p.LocalPID
		return old.HostPID == p.HostPID || sameLocalPID
	})
	c := &Context{process: p, device: d, bytes: contextBytes}
	d.contexts = append(d.contexts, c)
	return c, true
}

// fits reports whether that many bytes are free. If need be it releases dead
// processes' contexts early: processes start here a hundred times faster than on
// hardware, so the dead alone could fill the card.
func (d *Device) fits(bytes uint64) bool {
	if bytes > d.Memory().Free {
		d.releaseDue(d.node.now.Add(releaseDelay))
	}
	return bytes <= d.Memory().Free
}

// releaseDue removes the contexts that are due for release by the given time.
func (d *Device) releaseDue(by time.Time) {
	d.contexts = slices.DeleteFunc(d.contexts, func(c *Context) bool {
		if c.releaseAt.IsZero() || c.releaseAt.After(by) {
			return false
		}
		c.released = true
		if d.node.faults[ghostMemory] {
			d.ghostBytes = min(d.ghostBytes+c.bytes, (totalBytes-reservedBytes)/2)
		}
		if d.node.faults[stalePID] {
			d.stale = appendBounded(d.stale, c.process, maxStale)
		}
		return true
	})
}

// appendBounded appends item, and drops the oldest items beyond limit.
func appendBounded[T any](items []T, item T, limit int) []T {
	excess := max(0, len(items)+1-limit)
	return append(items[excess:], item)
}
