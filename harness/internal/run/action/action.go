// Package action does something to an agent again and again, and counts how often that worked.
package action

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/program"
	"github.com/gpusoak/gpusoak/harness/internal/run/sleep"
)

const (
	// failurePause is the least time between attempts that fail, which may fail at once.
	failurePause = 50 * time.Millisecond
	// readyPause is the time between the attempts that wait for an agent to start.
	readyPause = 250 * time.Millisecond
	// busyPause is the time between the attempts at an agent that cannot take one yet, and
	// busyPatience is how long that may go on before it is a failure.
	busyPause    = 10 * time.Millisecond
	busyPatience = 3 * time.Second
	// When a phase ends, what is under way gets twice as long as the slowest success took, and at least leastFinish.
	leastFinish = 5 * time.Second
)

var errCutOff = errors.New("it had not finished long after its phase")

// Deed is one kind of action.
type Deed interface {
	// Do does it once. Several goroutines may call it at a time.
	Do(ctx context.Context) error
	// Rest lets go of what would otherwise be held through a rest, such as connections.
	Rest()
}

// Func is a Deed that holds nothing.
type Func func(ctx context.Context) error

// Do calls f.
func (f Func) Do(ctx context.Context) error { return f(ctx) }

// Rest does nothing.
func (Func) Rest() {}

// Action is the action of one phase, over all of its repeats.
type Action struct {
	Deed Deed
	// Rate is for each second, and may be infinite. Parallel is at least 1.
	Rate     float64
	Parallel int
	// Report takes the counts since it was last called, which is at most once in ReportEvery and at a phase's end.
	Report      func(record.Action)
	ReportEvery time.Duration

	limiter *rate.Limiter

	mu      sync.Mutex
	counts  record.Action
	slowest time.Duration // of the successes
}

// pace lasts from one repeat to the next, so that a rate that is slower than the repeats is kept too.
func (a *Action) pace() *rate.Limiter {
	if a.limiter == nil {
		a.limiter = rate.NewLimiter(rate.Limit(min(a.Rate, float64(rate.Inf))), 1)
	}
	return a.limiter
}

// Await tries the action until it works, as an agent takes a while to start. The failures
// before that are not counted. It gives the last one if ctx ends first, or if waiting cannot help.
func (a *Action) Await(ctx context.Context, failed func(error)) error {
	var last error
	for {
		began := time.Now()
		err := a.Deed.Do(ctx)
		switch {
		case err == nil:
			a.pace().Allow() // it takes the first turn
			a.count(nil, time.Since(began))
			return nil
		case ctx.Err() != nil && last != nil:
			return last
		case ctx.Err() != nil:
			return errors.New("it did not finish")
		case isRefusal(err):
			return err
		}
		last = err
		failed(err)
		sleep.For(ctx, readyPause)
	}
}

// Repeat does the action until phase ends, and then lets what is under way finish, unless run has ended too.
func (a *Action) Repeat(run, phase context.Context) {
	doing, cutOff := context.WithCancelCause(run)
	defer cutOff(nil)
	pace := a.pace()
	var lanes sync.WaitGroup
	for range a.Parallel {
		lanes.Go(func() {
			for pace.Wait(phase) == nil {
				a.attempt(doing, phase)
			}
		})
	}
	reports := time.NewTicker(a.ReportEvery)
	defer reports.Stop()
	for phase.Err() == nil {
		select {
		case <-reports.C:
			a.report()
		case <-phase.Done():
		}
	}
	a.mu.Lock()
	finish := time.AfterFunc(max(leastFinish, 2*a.slowest), func() { cutOff(errCutOff) })
	a.mu.Unlock()
	lanes.Wait()
	finish.Stop()
	a.Deed.Rest()
	a.report()
}

// attempt waits for an agent that is busy, as it would for a slow answer.
func (a *Action) attempt(doing, phase context.Context) {
	began := time.Now()
	err := a.Deed.Do(doing)
	for errors.Is(err, program.ErrBusy) && time.Since(began) < busyPatience {
		sleep.For(phase, busyPause)
		if phase.Err() != nil {
			a.note(err)
			return
		}
		err = a.Deed.Do(doing)
	}
	if err != nil && doing.Err() != nil {
		if !errors.Is(context.Cause(doing), errCutOff) {
			return // the run was stopped, which is no fault of the action's
		}
		err = errCutOff
	}
	a.count(err, time.Since(began))
	if err != nil {
		sleep.For(phase, failurePause)
	}
}

func (a *Action) count(err error, took time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if err != nil {
		a.counts.Failed++
		a.counts.Error = err.Error()
		return
	}
	a.counts.Done++
	a.slowest = max(a.slowest, took)
}

// note keeps the reason for an attempt that was given up, which may be all that explains a phase with none done.
func (a *Action) note(err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.counts.Error = err.Error()
}

func (a *Action) report() {
	a.mu.Lock()
	counts := a.counts
	a.counts = record.Action{}
	a.mu.Unlock()
	if counts != (record.Action{}) {
		a.Report(counts)
	}
}
