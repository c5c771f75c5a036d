package checks

import (
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

const (
	// linger is how long the driver may take to forget a dead process. It was
	// measured at 0.11 s.
	linger = record.Millis(1000)
	// rememberedDead is how many ended workers can still be recognised by PID.
	rememberedDead = 4096
	// mostTenants is how many other processes are remembered before those that
	// have left the GPUs are forgotten. It is more than a node runs at once.
	mostTenants = 1024
)

// truth is what really ran on the GPUs.
type truth struct {
	workerByID map[int]*worker // until a while after their end
	present    []*worker       // the same, in order
	dead       []*worker       // the oldest first
	// The latest ended worker with a host PID, or with a PID in the main container.
	deadByHostPID, deadByOwnPID map[uint32]*worker
	insideList, insideSamples   habit

	tenants  map[uint32]tenant
	migGPUs  map[string]bool
	previous map[string]*view // the host's last usable poll, by GPU
	// strangerBusy is when a process that is not ours last used each GPU.
	strangerBusy map[string]record.Millis
}

type worker struct {
	record.Worker        // as it was started, with its latest busy times
	phase         string // its phase's name
	repeat        int
	// Each is zero until it has happened.
	started, ready, stopping, ended record.Millis
}

// steady reports whether the worker held its memory from well before from until after to.
func (w *worker) steady(from, to, settle record.Millis) bool {
	return w.ready > 0 && w.ready+settle <= from && (w.stopping == 0 || w.stopping > to) && (w.ended == 0 || w.ended > to)
}

// gone reports whether the driver has had its time to forget the worker.
func (w *worker) gone(at record.Millis) bool { return w.ended > 0 && w.ended+linger <= at }

// died reports whether the worker failed, at a moment that is not known.
func (w *worker) died() bool { return w.Error != "" }

type tenant struct {
	record.Tenant
	noted record.Millis
}

func newTruth(h record.Header) truth {
	t := truth{
		workerByID: map[int]*worker{}, deadByHostPID: map[uint32]*worker{}, deadByOwnPID: map[uint32]*worker{},
		tenants: map[uint32]tenant{}, migGPUs: map[string]bool{}, previous: map[string]*view{}, strangerBusy: map[string]record.Millis{},
	}
	for _, gpu := range h.Node.GPUs {
		t.migGPUs[gpu.UUID] = gpu.MIG
	}
	return t
}

func (t *truth) take(row *record.Row, line *timeline) *view {
	switch {
	case row.Worker != nil:
		t.takeWorker(row.Worker, line)
	case row.Tenant != nil:
		t.tenants[row.Tenant.PID] = tenant{Tenant: *row.Tenant, noted: row.T}
		// A live process has been given the PID, so it is no longer the dead worker's.
		if !row.Tenant.Absent {
			delete(t.deadByHostPID, row.Tenant.PID)
		}
	case row.Is(record.Resumed):
		for _, w := range t.present {
			if w.ended == 0 {
				w.ended, w.Error = row.T, "the run was cut off"
			}
		}
		clear(t.tenants)
		clear(t.previous)
		fallthrough
	case row.Is(record.Damage):
		// What went unrecorded may have been these workers' ends, or their PIDs' reuse.
		t.present = nil
		clear(t.workerByID)
		clear(t.deadByHostPID)
		clear(t.deadByOwnPID)
	case row.Poll != nil:
		return t.look(row.Poll)
	}
	return nil
}

func (t *truth) takeWorker(step *record.Worker, line *timeline) {
	now := max(1, line.now)
	if step.State == record.Started {
		w := &worker{Worker: *step, phase: line.stage.Name, repeat: line.stage.Repeat, started: now}
		t.workerByID[step.ID], t.present = w, append(t.present, w)
		t.forget(now)
		return
	}
	w := t.workerByID[step.ID]
	if w == nil {
		return
	}
	line.busy += max(0, step.Spun-w.Spun).Seconds()
	w.Elapsed, w.Spun, w.Waited = max(w.Elapsed, step.Elapsed), max(w.Spun, step.Spun), max(w.Waited, step.Waited)
	switch step.State {
	case record.Ready:
		w.ready = now
		line.readied++
		line.addProcess()
	case record.Stopping:
		w.stopping, w.Exit = now, step.Exit
	case record.Ended:
		w.ended, w.Error = now, step.Error
		t.dead, t.deadByHostPID[uint32(w.PID)] = append(t.dead, w), w
		if w.Container == "" {
			t.deadByOwnPID[uint32(w.ContainerPID)] = w
		}
	}
}

// forget bounds what is kept of ended workers. A poll's row can come well after
// its calls, so they stay present for some time beyond their lingering.
func (t *truth) forget(now record.Millis) {
	t.present = slices.DeleteFunc(t.present, func(w *worker) bool {
		long := w.gone(now - linger)
		if long {
			delete(t.workerByID, w.ID)
		}
		return long
	})
	for ; len(t.dead) > rememberedDead; t.dead = t.dead[1:] {
		w := t.dead[0]
		if t.deadByHostPID[uint32(w.PID)] == w {
			delete(t.deadByHostPID, uint32(w.PID))
		}
		if t.deadByOwnPID[uint32(w.ContainerPID)] == w {
			delete(t.deadByOwnPID, uint32(w.ContainerPID))
		}
	}
}
