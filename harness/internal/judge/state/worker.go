package state

import (
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/record"
)

const (
	// driverLag is how long the driver may take to forget a dead process. It was measured at 0.11 s.
	driverLag = record.Millis(1000)
	// mostEnded is how many ended workers can still be recognised by PID.
	mostEnded = 4096
	// cutOff stands for the error of a worker that was alive when its run was.
	cutOff = "the run was cut off"
)

// Worker is what one of our GPU processes really did. It changes as rows about
// it come, and the same worker is always the same pointer.
type Worker struct {
	row   record.Worker
	phase record.Phase

	startedAt, readyAt, stoppingAt, endedAt record.Millis
}

// Row is the row that started it, with its latest busy times and the way that it ended.
func (w *Worker) Row() record.Worker { return w.row }

// Phase is the stage in which it was started.
func (w *Worker) Phase() record.Phase { return w.phase }

// StartedAt is when it got its PID.
func (w *Worker) StartedAt() record.Millis { return w.startedAt }

// ReadyAt is when it had its GPU memory, or zero until then.
func (w *Worker) ReadyAt() record.Millis { return w.readyAt }

// StoppingAt is when it was told to end, or zero until then.
func (w *Worker) StoppingAt() record.Millis { return w.stoppingAt }

// EndedAt is when it was known to have ended, or zero until then.
func (w *Worker) EndedAt() record.Millis { return w.endedAt }

// Ended reports whether it is known to have ended.
func (w *Worker) Ended() bool { return w.endedAt > 0 }

// Failed reports whether it ended by itself. It may have done so well before EndedAt.
func (w *Worker) Failed() bool { return w.row.Error != "" }

// Lost reports whether it failed because its container or the run went down.
func (w *Worker) Lost() bool { return w.row.Error == record.ContainerEnded || w.row.Error == cutOff }

// Steady reports whether it held its memory from at least settle before from until after to.
func (w *Worker) Steady(from, to, settle record.Millis) bool {
	settled := w.readyAt > 0 && w.readyAt+settle <= from
	stopping := w.stoppingAt != 0 && w.stoppingAt <= to
	ended := w.endedAt != 0 && w.endedAt <= to
	return settled && !stopping && !ended
}

// gone reports whether the driver has had time to forget it.
func (w *Worker) gone(at record.Millis) bool { return w.Ended() && w.endedAt+driverLag <= at }

type workers struct {
	// current are those that are alive or have just ended, in order of their start.
	current []*Worker
	byID    map[int]*Worker // the same ones

	ended []*Worker // the oldest first
	// These have the latest ended worker with a PID, on the host and in the main container.
	endedByHostPID, endedByContainerPID map[uint32]*Worker

	// ready counts all that got their GPU memory.
	ready int
}

func newWorkers() workers {
	return workers{
		byID:                map[int]*Worker{},
		endedByHostPID:      map[uint32]*Worker{},
		endedByContainerPID: map[uint32]*Worker{},
	}
}

// Worker gives a worker that is alive or has just ended, or nil.
func (r *Run) Worker(id int) *Worker { return r.workers.byID[id] }

// Workers gives those that are alive or have just ended, in order of their start.
func (r *Run) Workers() []*Worker { return slices.Clone(r.workers.current) }

// OldestEndedWorker gives the first to end of the workers that are still remembered, or nil.
func (r *Run) OldestEndedWorker() *Worker {
	if len(r.workers.ended) == 0 {
		return nil
	}
	return r.workers.ended[0]
}

// ReadyWorkers counts all the workers that have got their GPU memory.
func (r *Run) ReadyWorkers() int { return r.workers.ready }

func (r *Run) addWorkerStep(step *record.Worker) {
	// A time of zero would mean that the step has not happened.
	now := max(1, r.Now())
	if step.State == record.Started {
		r.workers.start(&Worker{row: *step, phase: r.Stage(), startedAt: now})
		return
	}
	w := r.Worker(step.ID)
	if w == nil {
		return
	}
	r.addBusyTime(max(0, step.Spun-w.row.Spun).Seconds())
	w.row.Elapsed = max(w.row.Elapsed, step.Elapsed)
	w.row.Spun = max(w.row.Spun, step.Spun)
	w.row.Waited = max(w.row.Waited, step.Waited)
	switch step.State {
	case record.Ready:
		w.readyAt = now
		r.workers.ready++
		r.addGPUProcess()
	case record.Stopping:
		w.stoppingAt = now
		w.row.Exit = step.Exit
	case record.Ended:
		w.endedAt = now
		w.row.Error = step.Error
		w.row.Refused = step.Refused
		r.workers.rememberEnded(w)
	}
}

func (all *workers) start(w *Worker) {
	all.current = append(all.current, w)
	all.byID[w.row.ID] = w
	all.forgetOld(w.startedAt)
}

func (all *workers) rememberEnded(w *Worker) {
	all.ended = append(all.ended, w)
	all.endedByHostPID[uint32(w.row.PID)] = w
	if w.row.Container == "" {
		all.endedByContainerPID[uint32(w.row.ContainerPID)] = w
	}
}

// forgetOld bounds what is kept of ended workers. A poll's row can come well
// after its calls, so a worker stays current for twice the driver's lag.
func (all *workers) forgetOld(now record.Millis) {
	all.current = slices.DeleteFunc(all.current, func(w *Worker) bool {
		old := w.gone(now - driverLag)
		if old {
			delete(all.byID, w.row.ID)
		}
		return old
	})
	for len(all.ended) > mostEnded {
		oldest := all.ended[0]
		all.ended = all.ended[1:]
		if all.endedByHostPID[uint32(oldest.row.PID)] == oldest {
			delete(all.endedByHostPID, uint32(oldest.row.PID))
		}
		if all.endedByContainerPID[uint32(oldest.row.ContainerPID)] == oldest {
			delete(all.endedByContainerPID, uint32(oldest.row.ContainerPID))
		}
	}
}

// resume ends the workers that were alive when the run was cut off.
func (all *workers) resume(now record.Millis) {
	for _, w := range all.current {
		if w.endedAt == 0 {
			w.endedAt = now
			w.row.Error = cutOff
		}
	}
	all.forgetAll()
}

func (all *workers) forgetAll() {
	all.current = nil
	clear(all.byID)
	clear(all.endedByHostPID)
	clear(all.endedByContainerPID)
}
