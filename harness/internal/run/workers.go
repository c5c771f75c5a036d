package run

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/scenarios"
	"github.com/gpusoak/gpusoak/workloads"
)

// deadlineSlack is how long after its phase a worker ends by itself, should
// all other means fail.
const deadlineSlack = 5 * time.Minute

// startPatience is how long one worker's start may hold up the next. A start takes under a second.
const startPatience = 15 * time.Second

// seeds gives each turn a random stream of its own, so that what a seed draws
// there does not depend on how far other phases got.
func (r *runner) seeds(stage record.Phase) *rand.Rand {
	return rand.New(rand.NewPCG(r.Seed, uint64(stage.Repeat)<<32|uint64(stage.Index)))
}

// startWorkers starts a phase's steady workers and its churn, which run until ctx ends.
func (s *schedule) startWorkers(
	ctx context.Context, load *sync.WaitGroup, phase scenarios.Phase, stage record.Phase, length time.Duration,
) {
	seeds := s.seeds(stage)
	var deadline time.Duration
	if phase.Duration > 0 {
		deadline = length + deadlineSlack
	}
	for _, gpu := range s.gpus {
		for _, spec := range phase.Workers {
			s.startWorker(ctx, load, workloads.Worker{
				GPU:       gpu,
				Bytes:     int64(spec.Memory),
				Duty:      spec.Duty,
				Container: spec.Container,
				Env:       s.injectedEnv(gpu),
				Seed:      seeds.Uint64(),
				Deadline:  deadline,
			})
		}
	}
	spec := phase.Churn
	if spec == nil {
		return
	}
	churn := workloads.Churn{
		Worker: workloads.Worker{
			Bytes:    int64(spec.Memory),
			Duty:     spec.Duty,
			Env:      s.injectedEnv(s.gpus...),
			Seed:     seeds.Uint64(),
			Deadline: deadline,
		},
		GPUs:     s.gpus,
		Rate:     float64(spec.Rate),
		Parallel: spec.Parallel,
		Lifetime: spec.Lifetime,
		Refit:    func() workloads.Pace { return s.fitChurn(phase) },
		Exits:    spec.Exits,
		Isolated: spec.Containers == "each",
	}
	load.Go(func() {
		s.pool.Churn(ctx, churn, func(w workloads.Worker) func(workloads.Truth) {
			return s.trackWorker(w, record.Worker{Churn: true})
		})
	})
}

// startWorker starts a steady worker. HAMi-core takes the PID that next appears on the GPU for
// that of the process that it is starting in, so under it workers start one at a time.
func (r *runner) startWorker(ctx context.Context, load *sync.WaitGroup, w workloads.Worker) {
	ready := r.launchWorker(ctx, load, w, record.Worker{})
	if r.injectsHAMi() && w.Env != nil {
		awaitStart(ctx, ready)
	}
}

// launchWorker runs a worker until ctx ends. The channel says once whether it got its memory.
func (r *runner) launchWorker(
	ctx context.Context, load *sync.WaitGroup, w workloads.Worker, kind record.Worker,
) <-chan bool {
	track := r.trackWorker(w, kind)
	ready := make(chan bool, 1)
	load.Go(func() {
		defer close(ready)
		r.pool.Work(ctx, w, func(truth workloads.Truth) {
			track(truth)
			if truth.Step == workloads.Ready {
				ready <- true
			}
		})
	})
	return ready
}

// awaitStart reports whether a launched worker got its memory in good time.
func awaitStart(ctx context.Context, ready <-chan bool) bool {
	select {
	case got := <-ready:
		return got
	case <-ctx.Done():
	case <-time.After(startPatience):
	}
	return false
}

// trackWorker numbers a worker and gives the function that records its steps. Kind has its Churn and its Trial.
func (r *runner) trackWorker(w workloads.Worker, kind record.Worker) func(workloads.Truth) {
	id := int(r.lastWorkerID.Add(1))
	return func(truth workloads.Truth) {
		row := record.Worker{
			ID:      id,
			Elapsed: record.MillisOf(truth.Elapsed),
			Spun:    record.MillisOf(truth.Spun),
			Waited:  record.MillisOf(truth.Waited),
		}
		switch truth.Step {
		case workloads.Started:
			row.State = record.Started
			row.PID = truth.PID
			row.ContainerPID = truth.ContainerPID
			row.Container = w.Container
			row.GPU = w.GPU
			row.Bytes = w.Bytes
			row.Duty = w.Duty
			row.Churn = kind.Churn
			row.Trial = kind.Trial
			r.tenants.workers.Store(truth.PID, true)
		case workloads.Ready:
			row.State = record.Ready
			r.readyWorkers.Add(1)
		case workloads.Running:
			if kind.Churn || w.Duty == 0 {
				return // the totals in its last row are enough
			}
			row.State = record.Running
		case workloads.Stopping:
			row.State = record.Stopping
			row.Exit = w.Exit
		case workloads.Ended:
			row.State = record.Ended
			row.Refused = kind.Trial != "" && outOfMemory(truth.Err)
			if errors.Is(truth.Err, workloads.ErrLost) {
				row.Error = record.ContainerEnded
			} else if truth.Err != nil && !row.Refused {
				row.Error = r.secrets.Mask(truth.Err.Error())
			}
			if errors.Is(truth.Err, workloads.ErrUnkillable) {
				r.event(record.Unkillable, "worker", "a worker, "+truth.Err.Error())
			}
			defer r.tenants.workers.Delete(truth.PID)
		}
		r.record.Append(record.Row{Worker: &row})
	}
}
