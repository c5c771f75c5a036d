package model

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

type fault string

// Each fault works on any profile, and leaves the other answers true.
const (
	// summedMemory gives each process the running sum over its PID namespace.
	summedMemory fault = "summed-memory"
	// swappedMemory gives each process the next one's figure.
	swappedMemory fault = "swapped-memory"
	// stalePID keeps dead processes listed, with 0 bytes.
	stalePID fault = "stale-pid"
	// ghostMemory keeps dead processes' memory in use, up to half of the device.
	ghostMemory fault = "ghost-memory"
	// zeroUtilization makes every process sample 0.
	zeroUtilization fault = "zero-utilization"
	// garbageSamples puts impossible values and PIDs into some replies.
	garbageSamples fault = "garbage-samples"
	// hang blocks the process list from the onset.
	hang fault = "hang"
	// crash makes the process list take a SIGSEGV from the onset.
	crash fault = "crash"
	// xid raises one Xid from the onset.
	xid fault = "xid"
	// nvmlLeak leaks 16 KiB in the caller with each process list.
	nvmlLeak fault = "nvml-leak"
	// lostGPU makes the first GPU that was used answer GPU_IS_LOST from the onset. It is still
	// counted, its contexts fail, and CUDA hides it from new processes.
	lostGPU fault = "lost-gpu"
	// lostCall makes nvmlDeviceGetPowerUsage unsupported throughout.
	lostCall fault = "lost-call"
	// unknownError makes NVML answer UNKNOWN in containers from the onset.
	unknownError fault = "unknown-error"
	// mig turns MIG on, with no instances and no utilization.
	mig fault = "mig"
	// mps puts processes on the MPS list, and only a server on the compute list.
	mps fault = "mps"
	// unsupported gives no utilization or memory for each process.
	unsupported fault = "unsupported"
)

const (
	// onset is the time from the first context until the faults that are events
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
		hang, crash, xid, nvmlLeak, lostGPU, lostCall, unknownError, mig, mps, unsupported,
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
	due := n.dueFor(connected)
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

// Lost reports whether the device has fallen off the bus. Only the first device to be used does.
func (d *Device) Lost() bool {
	n := d.node
	return n.faults[lostGPU] && n.firstDevice == d && n.pastOnset()
}

// PowerCallSupported reports whether the call for the device's power works.
func (d *Device) PowerCallSupported() bool { return !d.node.faults[lostCall] }

// ShutOut reports whether a container has lost its access to NVML, as at a reload of systemd.
func (n *Node) ShutOut(from Namespace) bool {
	return n.faults[unknownError] && from != Host && n.dueFor(n.containers[from].since)
}

// MIG reports whether the device is in MIG mode.
func (d *Device) MIG() bool { return d.node.faults[mig] }

// dueFor reports whether a fault has begun for a client that connected at the given time.
func (n *Node) dueFor(connected time.Time) bool {
	late := connected.After(n.firstUse.Add(onset))
	return n.pastOnset() && (!late || n.now.Sub(connected) >= lateClientGrace)
}

func (n *Node) pastOnset() bool { return n.firstDevice != nil && n.now.Sub(n.firstUse) >= onset }
