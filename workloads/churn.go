package workloads

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"
)

// failurePause is how long a failed worker keeps its place among the parallel
// ones, so that workers that cannot start are not retried flat out.
const failurePause = 500 * time.Millisecond

// Churn describes a stream of short-lived workers.
//
// Not for outside use.
type Churn struct {
	Worker   Worker        // what the workers have in common; its Seed decides their seeds and exits
	GPUs     []string      // UUIDs, which the workers take in turn
	Rate     float64       // starts a second; +Inf is flat out
	Parallel int           // the most that are alive at once; zero is 1
	Lifetime time.Duration // from when a worker is ready until it is told to end
	Exits    []string      // each worker's Exit is drawn from these; empty keeps that of Worker
	Isolated bool          // each worker gets a container of its own
	// Refit may be nil. It is asked before each start, and its answer takes the place of Parallel and Lifetime.
	Refit func() Pace
}

// Pace is how many churned workers are alive at once, at most, and how long each lives.
//
// Not for outside use.
type Pace struct {
	Parallel int
	Lifetime time.Duration
	Starting int // the most that are not yet ready; zero is no limit
}

// Churn starts workers until ctx ends, and returns when they are all gone. It
// calls born before each start, one call at a time, and reports that worker's
// steps to the function that born returns.
//
// Not for outside use.
func (p *Pool) Churn(ctx context.Context, c Churn, born func(Worker) func(Truth)) {
	random := rand.New(rand.NewPCG(c.Worker.Seed, 0))
	places := places{freed: make(chan struct{}, 1)}
	var alive sync.WaitGroup
	defer alive.Wait()
	nextStart := time.Now()
	for i := 0; sleep(ctx, time.Until(nextStart)); i++ {
		pace, ok := places.take(ctx, c.pace)
		if !ok {
			return
		}
		nextStart = nextStart.Add(c.interval())
		if now := time.Now(); nextStart.Before(now) {
			// Starts that were missed are not made up for in a burst.
			nextStart = now
		}
		w := c.nthWorker(i, random)
		onStep := born(w)
		alive.Go(func() {
			defer places.free(&places.alive)
			started := sync.OnceFunc(func() { places.free(&places.starting) })
			defer started()
			ok := p.runWorker(ctx, w, pace.Lifetime, func(truth Truth) {
				onStep(truth)
				if truth.Step == Ready {
					started()
				}
			})
			if c.Isolated {
				p.discardContainer(w.Container)
			}
			if !ok {
				sleep(ctx, failurePause)
			}
		})
	}
}

func (c Churn) pace() Pace {
	if c.Refit != nil {
		return c.Refit()
	}
	return Pace{Parallel: c.Parallel, Lifetime: c.Lifetime}
}

// places counts the churned workers that are alive. One goroutine takes places, and any may free them.
type places struct {
	alive, starting atomic.Int64
	freed           chan struct{}
}

// take waits for a place, and gives the pace that allowed it. It gives false if ctx ended first.
func (p *places) take(ctx context.Context, current func() Pace) (Pace, bool) {
	for ctx.Err() == nil {
		pace := current()
		mayStart := pace.Starting == 0 || p.starting.Load() < int64(pace.Starting)
		if mayStart && p.alive.Load() < int64(max(1, pace.Parallel)) {
			p.alive.Add(1)
			p.starting.Add(1)
			return pace, true
		}
		select {
		case <-p.freed:
		case <-ctx.Done():
		}
	}
	return Pace{}, false
}

func (p *places) free(count *atomic.Int64) {
	count.Add(-1)
	select {
	case p.freed <- struct{}{}:
	default:
	}
}

// interval is the time from one start to the next.
func (c Churn) interval() time.Duration {
	if math.IsInf(c.Rate, 1) {
		return 0
	}
	return time.Duration(float64(time.Second) / c.Rate)
}

// nthWorker describes worker n, counted from zero.
func (c Churn) nthWorker(n int, random *rand.Rand) Worker {
	w := c.Worker
	w.GPU = c.GPUs[n%len(c.GPUs)]
	w.Seed = random.Uint64()
	if len(c.Exits) > 0 {
		w.Exit = c.Exits[random.IntN(len(c.Exits))]
	}
	if c.Isolated {
		w.Container = fmt.Sprintf("process %x", w.Seed)
	}
	return w
}

// sleep waits for d or until ctx ends, and returns false if ctx has ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
