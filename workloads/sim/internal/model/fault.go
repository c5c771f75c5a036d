package model

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

type fault string

const (
	summedMemory    fault = "summed-memory"
	swappedMemory   fault = "swapped-memory"
	stalePID        fault = "stale-pid"
	ghostMemory     fault = "ghost-memory"
	zeroUtilization fault = "zero-utilization"
	garbageSamples  fault = "garbage-samples"
	hang            fault = "hang"
	crash           fault = "crash"
	xid             fault = "xid"
	nvmlLeak        fault = "nvml-leak"
	mig             fault = "mig"
	mps             fault = "mps"
	unsupported     fault = "unsupported"
)

const (
	// onset is the time from the first context until the hang, crash and xid faults
	// begin, so that a run first records a healthy driver.
	onset = 2 * time.Second
	// lateClientGrace is how long a client that connects after the onset is still answered.
	lateClientGrace = 3 * time.Second
	// xidFallenOffBus is the Xid of a GPU that has fallen off the bus.
	xidFallenOffBus = 79
)

// Faults lists the names of the faults.
func Faults() []string {
	var names []string
	for _, f := range []fault{
		summedMemory, swappedMemory, stalePID, ghostMemory, zeroUtilization, garbageSamples,
		hang, crash, xid, nvmlLeak, mig, mps, unsupported,
	} {
		names = append(names, string(f))
	}
	return names
}

func parseFaults(names []string) (map[fault]bool, error) {
	faults := map[fault]bool{}
	for _, name := range names {
		if !slices.Contains(Faults(), name) {
			return nil, fmt.Errorf("unknown fault %q: use one of %s", name, strings.Join(Faults(), ", "))
		}
		faults[fault(name)] = true
	}
	return faults, nil
}

// Effect is what a fault makes the library do to the process that called it.
// The numbers match those in nvml.c.
type Effect uint32

// What a fault can do to the caller.
const (
	Harmless Effect = iota
	Hang
	Crash
	Leak
)

// ListEffect is what asking for the compute process list does to a client that
// connected at the given time.
func (n *Node) ListEffect(connected time.Time) Effect {
	due := n.pastOnset()
	if connected.After(n.firstUse.Add(onset)) {
		due = due && n.now.Sub(connected) >= lateClientGrace
	}
	switch {
	case due && n.faults[crash]:
		return Crash
	case due && n.faults[hang]:
		return Hang
	case n.faults[nvmlLeak]:
		return Leak
	}
	return Harmless
}

// Xid returns the device's Xid error, if it has one. Only the first device to be used gets one.
func (d *Device) Xid() (code uint32, ok bool) {
	n := d.node
	return xidFallenOffBus, n.faults[xid] && n.firstDevice == d && n.pastOnset()
}

// MIG reports whether the device is in MIG mode.
func (d *Device) MIG() bool { return d.node.faults[mig] }

func (n *Node) pastOnset() bool { return n.firstDevice != nil && n.now.Sub(n.firstUse) >= onset }
