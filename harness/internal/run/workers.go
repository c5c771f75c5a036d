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

// seeds gives each pass through each phase a stream of its own, so that what a
// seed draws there does not depend on how far other phases got.
func (r *run) seeds(stage record.Phase) *rand.Rand {
	return rand.New(rand.NewPCG(r.Seed, uint64(stage.Repeat)<<32|uint64(stage.Index)))
}

func (r *run) startWorkers(ctx context.Context, load *sync.WaitGroup, phase scenarios.Phase, stage record.Phase, length time.Duration) {
	seeds := r.seeds(stage)
	common := workloads.Worker{Env: r.injected}
	if phase.Duration > 0 {
		common.Deadline = length + deadlineSlack
	}
	for _, gpu := range r.gpus {
		for _, spec := range phase.Workers {
			w := common
			w.GPU, w.Bytes, w.Duty, w.Container, w.Seed = gpu, int64(spec.Memory), spec.Duty, spec.Container, seeds.Uint64()
			report := r.enrol(w, false)
			load.Go(func() { r.pool.Work(ctx, w, report) })
		}
	}
	if c := phase.Churn; c != nil {
		common.Bytes, common.Duty, common.Seed = int64(c.Memory), c.Duty, seeds.Uint64()
		churn := workloads.Churn{
			Worker: common, GPUs: r.gpus, Rate: float64(c.Rate), Parallel: c.Parallel,
			Lifetime: c.Lifetime, Exits: c.Exits, Isolated: c.Containers == "each",
		}
		load.Go(func() {
			r.pool.Churn(ctx, churn, func(w workloads.Worker) func(workloads.Truth) { return r.enrol(w, true) })
		})
	}
}

// runCapTrial floods each GPU, first without the injected limiter, to show that
// the worker can exceed the cap, and then with it.
func (r *run) runCapTrial(ctx context.Context, stage record.Phase, length time.Duration) {
	flood := func(part record.Stage, env []string, length time.Duration) {
		stage.Stage = part
		r.begin(stage)
		ctx, over := context.WithTimeout(ctx, length)
		defer over()
		var load sync.WaitGroup
		for _, gpu := range r.gpus {
			w := workloads.Worker{GPU: gpu, Duty: 100, Flood: true, Env: env, Deadline: length + deadlineSlack}
			report := r.enrol(w, false)
			load.Go(func() { r.pool.Work(ctx, w, report) })
		}
		load.Wait()
	}
	if flood(record.Uncapped, nil, length/3); ctx.Err() == nil {
		flood(record.Active, r.injected, length*2/3)
	}
}

// enrol numbers a worker and gives the function that records its steps.
func (r *run) enrol(w workloads.Worker, churn bool) func(workloads.Truth) {
	id := int(r.lastWorker.Add(1))
	return func(truth workloads.Truth) {
		row := record.Worker{ID: id, Elapsed: record.MillisOf(truth.Elapsed), Spun: record.MillisOf(truth.Spun), Waited: record.MillisOf(truth.Waited)}
		switch truth.Step {
		case workloads.Started:
			row.State, row.PID, row.ContainerPID, row.Container = record.Started, truth.PID, truth.ContainerPID, w.Container
			row.GPU, row.Bytes, row.Duty, row.Churn = w.GPU, w.Bytes, w.Duty, churn
			r.tenants.workers.Store(truth.PID, true)
		case workloads.Ready:
			row.State = record.Ready
			r.processes.Add(1)
		case workloads.Running:
			if churn || w.Duty == 0 {
				return // the total at its end says enough
			}
			row.State = record.Running
		case workloads.Stopping:
			row.State, row.Exit = record.Stopping, w.Exit
		case workloads.Ended:
			row.State = record.Ended
			if truth.Err != nil {
				row.Error = r.launcher.Secrets.Mask(truth.Err.Error())
			}
			if errors.Is(truth.Err, workloads.ErrUnkillable) {
				r.event(record.Unkillable, "worker", "a worker, "+truth.Err.Error())
			}
			defer r.tenants.workers.Delete(truth.PID)
		}
		r.record.Append(record.Row{Worker: &row})
	}
}
