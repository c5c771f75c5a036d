package workloads

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/gpusoak/gpusoak/workloads/internal/worker"
)

// startPatience is how long a worker may still take to get its memory once its
// phase is over. The driver makes contexts one at a time, about four a second.
const startPatience = 15 * time.Second

// Worker describes a GPU process.
type Worker struct {
	GPU       string // a UUID
	Bytes     int64
	Duty      int  // percent of the time that it keeps the GPU busy
	Flood     bool // it launches full-device kernels flat out, whatever its duty
	Container string
	Env       []string
	Seed      uint64
	Exit      string        // clean (also when empty), sigterm or sigkill
	Deadline  time.Duration // after which it ends by itself; zero is never
}

// Step is a point in a worker's life.
type Step int

// The steps, in order. A worker that fails goes straight to Ended.
const (
	Started  Step = iota // it has a PID and has not touched the GPU
	Ready                // it holds its memory
	Running              // it reports its busy time, twice a second
	Stopping             // it is about to be told to end
	Ended
)

// Truth is what is known of a worker at one step.
type Truth struct {
	Step              Step
	PID, ContainerPID int
	// Since it was ready: the time that passed, that its kernels were told to
	// spin, and that it waited for them.
	Elapsed, Spun, Waited time.Duration
	Err                   error // why it ended other than as told
}

// Work runs a worker until ctx ends, and reports each step of its life.
func (p *Pool) Work(ctx context.Context, w Worker, report func(Truth)) {
	p.work(ctx, w, -1, report)
}

// work also ends the worker a lifetime after it is ready, unless that is negative.
func (p *Pool) work(ctx context.Context, w Worker, lifetime time.Duration, report func(Truth)) (ok bool) {
	// With only its own GPU visible, a worker does not open the others.
	env := append(slices.Clone(w.Env), "CUDA_VISIBLE_DEVICES="+w.GPU)
	child, err := p.Start(context.WithoutCancel(ctx), Process{Role: workerRole, Container: w.Container, Env: env})
	if err != nil {
		report(Truth{Step: Ended, Err: err})
		return false
	}
	l := life{child: child, report: report, reports: make(chan worker.Report), truth: Truth{PID: child.PID}}
	order := worker.Order{GPU: w.GPU, Bytes: w.Bytes, Duty: w.Duty, Flood: w.Flood, Seed: w.Seed, Deadline: w.Deadline}
	go l.listen(order)
	l.truth.Err = l.end(w.Exit, l.follow(ctx, lifetime))
	l.step(Ended)
	return l.truth.Err == nil
}

// life follows one worker.
type life struct {
	child   *Child
	report  func(Truth)
	reports chan worker.Report
	truth   Truth
}

func (l *life) step(step Step) {
	l.truth.Step = step
	l.report(l.truth)
}

func (l *life) take(r worker.Report) {
	l.truth.Elapsed, l.truth.Spun, l.truth.Waited = r.Elapsed, r.Spun, r.Waited
}

func (l *life) listen(order worker.Order) {
	defer close(l.reports)
	decoder := json.NewDecoder(l.child)
	for ordered := false; ; ordered = true {
		var r worker.Report
		if decoder.Decode(&r) != nil {
			return
		}
		l.reports <- r
		// The order goes only now, so that the worker's PIDs are on record
		// before the driver can list it.
		if !ordered && json.NewEncoder(l.child).Encode(order) != nil {
			return
		}
	}
}

var errEarly = errors.New("it ended before it was told to")

// follow returns when the worker is due to end, or with the reason that it cannot go on.
func (l *life) follow(ctx context.Context, lifetime time.Duration) error {
	var due, overdue <-chan time.Time
	over := ctx.Done()
	for next := Started; ; {
		select {
		case r, open := <-l.reports:
			if !open {
				return errEarly
			}
			l.take(r)
			l.truth.ContainerPID = r.PID
			l.step(next)
			if next == Ready && lifetime >= 0 {
				due = time.After(lifetime)
			}
			if next = min(next+1, Running); next == Running && ctx.Err() != nil {
				return nil
			}
		case <-due:
			return nil
		case <-over:
			if next == Running {
				return nil
			}
			over, overdue = nil, time.After(startPatience)
		case <-overdue:
			return fmt.Errorf("it still had no GPU memory %s after its phase", startPatience)
		}
	}
}

// end stops the worker in the manner asked, and says what went wrong, if anything.
func (l *life) end(manner string, trouble error) error {
	signal := map[string]syscall.Signal{"sigterm": syscall.SIGTERM, "sigkill": syscall.SIGKILL}[manner]
	switch {
	case errors.Is(trouble, errEarly):
	case trouble != nil:
		l.child.signal(syscall.SIGKILL)
	case signal != 0:
		l.step(Stopping)
		l.child.signal(signal)
	default:
		l.step(Stopping)
		_ = l.child.conn.CloseWrite() // if it is gone already, its exit says why
	}
	stuck := make(chan error, 1)
	go func() {
		stuck <- l.child.wait(startPatience)
		_ = l.child.conn.SetReadDeadline(time.Now().Add(time.Second)) // for one that is stuck
	}()
	for r := range l.reports {
		l.take(r)
	}
	err := <-stuck
	l.child.conn.Close()
	switch {
	case err != nil:
		return err
	case trouble == nil && l.child.exit.Signal == signal && signal != 0:
		return nil
	case l.child.err() != nil && (trouble == nil || errors.Is(trouble, errEarly)):
		return l.child.err()
	}
	return trouble
}
