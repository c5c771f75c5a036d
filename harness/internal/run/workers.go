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
				Env:       s.injected,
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
			Env:      s.injected,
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
		s.pool.Churn(ctx, churn, func(w workloads.Worker) func(workloads.Truth) { return s.trackWorker(w, true) })
	})
}

func (r *runner) startWorker(ctx context.Context, load *sync.WaitGroup, w workloads.Worker) {
	report := r.trackWorker(w, false)
	load.Go(func() { r.pool.Work(ctx, w, report) })
}

// runCapTrial floods each GPU, first without the injected limiter, to show that
// the worker can exceed the cap, and then with it.
func (r *runner) runCapTrial(ctx context.Context, stage record.Phase, length time.Duration) {
	stage.Stage = record.Uncapped
	r.flood(ctx, stage, nil, length/3)
	if ctx.Err() != nil {
		return
	}
	stage.Stage = record.Active
	r.flood(ctx, stage, r.injected, length*2/3)
}

// flood is a stage in which one worker on each GPU runs flat out.
func (r *runner) flood(ctx context.Context, stage record.Phase, env []string, length time.Duration) {
	r.beginStage(stage)
	ctx, cancel := context.WithTimeout(ctx, length)
	defer cancel()
	var load sync.WaitGroup
	for _, gpu := range r.gpus {
		worker := workloads.Worker{GPU: gpu, Duty: 100, Flood: true, Env: env, Deadline: length + deadlineSlack}
		r.startWorker(ctx, &load, worker)
	}
	load.Wait()
}

// trackWorker numbers a worker and gives the function that records its steps.
func (r *runner) trackWorker(w workloads.Worker, churn bool) func(workloads.Truth) {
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
			row.Churn = churn
			r.tenants.workers.Store(truth.PID, true)
		case workloads.Ready:
			row.State = record.Ready
			r.readyWorkers.Add(1)
		case workloads.Running:
			if churn || w.Duty == 0 {
				return // the totals in its last row are enough
			}
			row.State = record.Running
		case workloads.Stopping:
			row.State = record.Stopping
			row.Exit = w.Exit
		case workloads.Ended:
			row.State = record.Ended
			if truth.Err != nil {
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
