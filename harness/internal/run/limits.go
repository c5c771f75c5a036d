package run

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/workloads"
)

// runCapTrial floods each GPU, first without the injected limiter, to show that
// the worker can exceed the cap, and then with it.
func (r *runner) runCapTrial(ctx context.Context, stage record.Phase, length time.Duration) {
	stage.Stage = record.Uncapped
	r.flood(ctx, stage, length/3)
	if ctx.Err() != nil {
		return
	}
	stage.Stage = record.Active
	r.flood(ctx, stage, length*2/3)
}

// flood is a stage in which one worker on each GPU runs flat out.
func (r *runner) flood(ctx context.Context, stage record.Phase, length time.Duration) {
	r.beginStage(stage)
	ctx, cancel := context.WithTimeout(ctx, length)
	defer cancel()
	var load sync.WaitGroup
	for _, gpu := range r.gpus {
		worker := workloads.Worker{GPU: gpu, Duty: 100, Flood: true, Deadline: length + deadlineSlack}
		if stage.Stage != record.Uncapped {
			worker.Env = r.injectedEnv(gpu)
		}
		r.startWorker(ctx, &load, worker)
	}
	load.Wait()
}

// overLimitBytes puts an allocation over a limit by more than any rounding to the driver's 2 MiB pages.
const overLimitBytes = 32 << 20

// runMemoryTrial makes the allocations that test a memory limit, on one GPU after another. They
// are all made, however short the phase. That under the limit is held until the phase ends.
func (r *runner) runMemoryTrial(ctx context.Context, limit int64, length time.Duration) {
	began := time.Now()
	over := limit + overLimitBytes
	under := max(limit-record.ContextAllowance, limit/8)
	holding, release := context.WithCancel(ctx)
	var holders sync.WaitGroup
	defer holders.Wait()
	defer release()
	for _, gpu := range r.gpus {
		// The control has one context, where the two workers that are together over the limit have two.
		r.allocateOnce(ctx, gpu, record.Control, over+record.ContextAllowance)
		r.allocateOnce(ctx, gpu, record.OverLimit, over)
		if ctx.Err() != nil {
			return
		}
		holder := r.trialWorker(gpu, record.UnderLimit, under)
		holder.Deadline = length + time.Duration(len(r.gpus))*deadlineSlack
		ready := r.launchWorker(holding, &holders, holder, record.Worker{Trial: record.UnderLimit})
		// Under a small limit the second would be too large by itself, and its refusal would show nothing.
		if awaitStart(ctx, ready) && over-under <= under {
			r.allocateOnce(ctx, gpu, record.TogetherOver, over-under)
		}
	}
	select {
	case <-ctx.Done():
	case <-time.After(length - time.Since(began)):
	}
}

func (r *runner) trialWorker(gpu string, trial record.Trial, bytes int64) workloads.Worker {
	worker := workloads.Worker{GPU: gpu, Bytes: bytes, Deadline: deadlineSlack}
	if trial != record.Control {
		worker.Env = r.injectedEnv(gpu)
	}
	return worker
}

// allocateOnce runs a worker until it has its memory or is refused it, unless ctx has ended.
func (r *runner) allocateOnce(ctx context.Context, gpu string, trial record.Trial, bytes int64) {
	if ctx.Err() != nil {
		return
	}
	// A worker whose time is up still gets the time to become ready.
	timeUp, end := context.WithCancel(ctx)
	end()
	worker := r.trialWorker(gpu, trial, bytes)
	r.pool.Work(timeUp, worker, r.trackWorker(worker, record.Worker{Trial: trial}))
}

// outOfMemory reports whether a worker ended because CUDA refused it memory.
func outOfMemory(err error) bool {
	return err != nil && strings.HasSuffix(err.Error(), ": CUDA_ERROR_OUT_OF_MEMORY")
}
