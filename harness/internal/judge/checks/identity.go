package checks

import "github.com/gpusoak/gpusoak/harness/internal/record"

// The PID namespaces that an answer can be in.
const (
	hostSpace      = "host"
	containerSpace = "container"
)

// identity is who a PID in an answer is.
type identity struct {
	worker *worker // nil if it is none of ours
	space  string  // empty when the PID has a meaning in both
	dead   bool    // the worker has long ended
}

// habit is the namespace in which one source of answers inside the workers'
// container has named them so far. It decides a PID that means one process in
// the container and another on the host.
type habit struct{ host, container int }

func (h *habit) givesHostPIDs() bool { return h.host > h.container }

// listHabit and sampleHabit are nil at a vantage that can only give host PIDs.
func (t *truth) listHabit(vantage string) *habit {
	if vantage != record.Inside {
		return nil
	}
	return &t.insideList
}

func (t *truth) sampleHabit(vantage string) *habit {
	if vantage != record.Inside {
		return nil
	}
	return &t.insideSamples
}

// identify joins a PID to a worker. A source with a habit may give either of a
// worker's PIDs; one without gives the host's.
func (t *truth) identify(pid uint32, source *habit, at record.Millis) identity {
	var byHost, byOwn *worker
	for _, w := range t.present {
		if w.gone(at) {
			continue
		}
		if uint32(w.PID) == pid {
			byHost = w
		}
		if source != nil && w.Container == "" && uint32(w.ContainerPID) == pid {
			byOwn = w
		}
	}
	other, known := t.tenants[pid]
	switch {
	case byOwn != nil && (byHost != nil || known && !other.Absent):
		if source.givesHostPIDs() {
			return identity{worker: byHost}
		}
		return identity{worker: byOwn}
	case byOwn != nil:
		source.container++
		return identity{worker: byOwn, space: containerSpace}
	case byHost != nil:
		if source != nil {
			source.host++
		}
		return identity{worker: byHost, space: hostSpace}
	}
	return t.identifyDead(pid, source)
}

func (t *truth) identifyDead(pid uint32, source *habit) identity {
	w, space := t.deadByHostPID[pid], hostSpace
	if source != nil && !source.givesHostPIDs() {
		w, space = t.deadByOwnPID[pid], containerSpace
	}
	if w == nil {
		return identity{}
	}
	return identity{worker: w, space: space, dead: true}
}
