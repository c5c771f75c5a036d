package model

import "math"

// mpsServerBytes is the little that an MPS server holds for itself.
const mpsServerBytes = 28 * mib

// List names one of NVML's process lists. The numbers are the modes of its list of details.
type List uint64

// NVML's process lists.
const (
	Compute List = iota
	Graphics
	MPS
)

// Entry is one process of a list.
type Entry struct {
	PID   uint32
	Bytes uint64 // all ones is "not available"
}

// Processes returns a process list as a caller in the given namespace sees it.
func (d *Device) Processes(list List, from Namespace) []Entry {
	n := d.node
	// Under MPS, CUDA processes are in the MPS list, and the compute list has only the server.
	clientList := Compute
	if n.faults[mps] {
		clientList = MPS
	}
	var entries []Entry
	switch {
	case list == clientList:
		entries = d.clients(from)
	case list == Compute && len(d.contexts) > 0:
		entries = []Entry{d.mpsServer(from)}
	}
	for i := range entries {
		switch {
		case n.faults[unsupported]:
			entries[i].Bytes = math.MaxUint64
		case n.Profile.zeroMemory && from != Host:
			entries[i].Bytes = 0
		}
	}
	return entries
}

func (d *Device) clients(from Namespace) []Entry {
	n := d.node
	var entries []Entry
	sums := map[Namespace]uint64{}
	for _, c := range d.contexts {
		bytes := c.bytes
		if n.faults[summedMemory] {
			sums[c.process.Namespace] += bytes
			bytes = sums[c.process.Namespace]
		}
		if pid, ok := c.process.seenFrom(from, n.Profile.hostList); ok {
			entries = append(entries, Entry{pid, bytes})
		}
	}
	if n.faults[swappedMemory] {
		for i := 1; i < len(entries); i++ {
			entries[i-1].Bytes, entries[i].Bytes = entries[i].Bytes, entries[i-1].Bytes
		}
	}
	// Stale PIDs have no memory, so that the list still adds up to the device's figure.
	for _, p := range d.stale {
		if pid, ok := p.seenFrom(from, n.Profile.hostList); ok {
			entries = append(entries, Entry{PID: pid})
		}
	}
	return entries
}

// mpsServer gives the server a PID that is alive in the caller's namespace.
func (d *Device) mpsServer(from Namespace) Entry {
	server := Process{HostPID: d.node.mpsPID, LocalPID: 1, Namespace: from}
	pid, _ := server.seenFrom(from, d.node.Profile.hostList)
	return Entry{pid, mpsServerBytes}
}

// seenFrom returns the PID under which a caller in that namespace sees p, if it sees p at all.
// A driver that does not translate PIDs does not filter by namespace either.
func (p Process) seenFrom(from Namespace, untranslated bool) (pid uint32, visible bool) {
	if from == Host || untranslated {
		return p.HostPID, p.HostPID != 0
	}
	return p.LocalPID, p.Namespace == from
}
