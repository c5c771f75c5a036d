package state

import "github.com/gpusoak/gpusoak/harness/internal/record"

// Namespace is a PID namespace.
type Namespace string

// The namespaces that a worker has a PID in.
const (
	HostNamespace      Namespace = "host"
	ContainerNamespace Namespace = "container"
)

// largestPID is Linux's limit on any 64-bit machine.
const largestPID = 1 << 22

// PossiblePID reports whether a process could have the PID.
func PossiblePID(pid uint32) bool { return pid > 0 && pid < largestPID }

// Identity is the worker that a reported PID stands for.
type Identity struct {
	// Worker is nil if the PID is none of ours.
	Worker *Worker
	// Namespace is the one that the PID is in. It is empty if the PID means something in both.
	Namespace Namespace
	// Dead is set if the worker ended so long ago that the driver should have forgotten it.
	Dead bool
}

// PIDSource is something inside the workers' container that reports PIDs, and
// may give either the container's or the host's. It counts which it has given so
// far, to decide a PID that is one process in the container and another on the host.
type PIDSource struct{ host, container int }

func (s *PIDSource) givesHostPIDs() bool { return s.host > s.container }

// insideSources are NVML's two calls at the inside vantage. A driver may answer them in different namespaces.
type insideSources struct{ list, samples PIDSource }

// Identify finds the worker that had a PID at a time, and updates the source's
// counts. A nil source is one that can only give host PIDs.
func (r *Run) Identify(pid uint32, source *PIDSource, at record.Millis) Identity {
	var onHost, inContainer *Worker
	for _, w := range r.workers.current {
		if w.gone(at) {
			continue
		}
		if uint32(w.row.PID) == pid {
			onHost = w
		}
		if source != nil && w.row.Container == "" && uint32(w.row.ContainerPID) == pid {
			inContainer = w
		}
	}
	switch {
	case inContainer != nil && (onHost != nil || r.isLiveTenant(pid)):
		if source.givesHostPIDs() {
			return Identity{Worker: onHost}
		}
		return Identity{Worker: inContainer}
	case inContainer != nil:
		source.container++
		return Identity{Worker: inContainer, Namespace: ContainerNamespace}
	case onHost != nil:
		if source != nil {
			source.host++
		}
		return Identity{Worker: onHost, Namespace: HostNamespace}
	}
	return r.identifyEnded(pid, source)
}

func (r *Run) isLiveTenant(pid uint32) bool {
	described, known := r.tenants.byPID[pid]
	return known && !described.Absent
}

func (r *Run) identifyEnded(pid uint32, source *PIDSource) Identity {
	who := Identity{Worker: r.workers.endedByHostPID[pid], Namespace: HostNamespace, Dead: true}
	if source != nil && !source.givesHostPIDs() {
		who = Identity{Worker: r.workers.endedByContainerPID[pid], Namespace: ContainerNamespace, Dead: true}
	}
	if who.Worker == nil {
		return Identity{}
	}
	return who
}
