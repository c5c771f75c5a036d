package workloads

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"time"
)

// failurePause keeps workers that cannot start from being retried flat out.
const failurePause = 500 * time.Millisecond

// Churn describes a stream of short-lived workers.
type Churn struct {
	Worker   Worker   // what they have in common; its Seed decides all that varies
	GPUs     []string // taken in turn
	Rate     float64  // starts a second; +Inf is flat out
	Parallel int      // the most that are alive at once
	Lifetime time.Duration
	Exits    []string // drawn from for each worker
	Isolated bool     // each gets a container of its own
}

// Churn starts workers until ctx ends, and returns when they are all gone.
// Born is called for each in turn, and gives the function that takes its steps.
func (p *Pool) Churn(ctx context.Context, c Churn, born func(Worker) func(Truth)) {
	random := rand.New(rand.NewPCG(c.Worker.Seed, 0))
	slots := make(chan struct{}, max(1, c.Parallel))
	var alive sync.WaitGroup
	defer alive.Wait()
	var gap time.Duration
	if !math.IsInf(c.Rate, 1) {
		gap = time.Duration(float64(time.Second) / c.Rate)
	}
	next := time.Now()
	for i := 0; sleep(ctx, time.Until(next)); i++ {
		select {
		case slots <- struct{}{}:
		case <-ctx.Done():
			return
		}
		// Starts that were missed are not made up for in a burst.
		if next = next.Add(gap); time.Since(next) > 0 {
			next = time.Now()
		}
		w := c.Worker
		w.GPU, w.Seed = c.GPUs[i%len(c.GPUs)], random.Uint64()
		if len(c.Exits) > 0 {
			w.Exit = c.Exits[random.IntN(len(c.Exits))]
		}
		if c.Isolated {
			w.Container = fmt.Sprintf("process %x", w.Seed)
		}
		report := born(w)
		alive.Go(func() {
			defer func() { <-slots }()
			ok := p.work(ctx, w, c.Lifetime, report)
			if c.Isolated {
				p.discard(boxKey{name: w.Container}, nil)
			}
			if !ok {
				sleep(ctx, failurePause)
			}
		})
	}
}

// sleep reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
