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

const (
	// driverTimeout is how long a worker may still take to get its memory once its
	// phase is over, and to exit once it is told to. Both can be slow, because the
	// driver makes contexts one at a time, about four a second.
	driverTimeout = 15 * time.Second
	// lastReportTimeout is how long reports are still read after a worker has exited or been given up on.
	lastReportTimeout = time.Second
	// noLifetime lets a worker run until its context ends.
	noLifetime time.Duration = -1
)

// Worker describes a GPU process.
//
// Not for outside use.
type Worker struct {
	GPU       string        // a UUID
	Bytes     int64         // of GPU memory that it allocates
	Duty      int           // percent of the time that it keeps the GPU busy
	Flood     bool          // it launches full-device kernels flat out, whatever its duty
	Container string        // workers with the same name here share a container
	Env       []string      // NAME=VALUE; unless it has CUDA_VISIBLE_DEVICES, the worker is shown only its GPU
	Seed      uint64        // varies the lengths of its busy-and-idle cycles
	Exit      string        // how it is told to end: clean (also when empty), sigterm or sigkill
	Deadline  time.Duration // after which it ends by itself; zero is never
}

// Step is a point that a worker reaches between its start and its end.
//
// Not for outside use.
type Step int

// The steps, in order. A worker that fails goes straight to Ended.
//
// Not for outside use.
const (
	Started  Step = iota // it has a PID and has not touched the GPU
	Ready                // it holds its memory
	Running              // it reports its busy time, twice a second
	Stopping             // it is about to be told to end
	Ended                // it has exited, or has been given up on
)

// Truth is the state of a worker at one step, as the worker and the pool know
// it. The driver's figures are later checked against it.
//
// Not for outside use.
type Truth struct {
	Step Step
	// Its PID on the host, and in its own namespace.
	PID, ContainerPID int
	// Since it was ready: the time that passed, that its kernels were told to
	// spin, and that it waited for them.
	Elapsed, Spun, Waited time.Duration
	Err                   error // at Ended, why it did not end as it was told to; else nil
}

// Work runs a worker until ctx ends, and reports each step that it reaches.
//
// Not for outside use.
func (p *Pool) Work(ctx context.Context, w Worker, report func(Truth)) {
	p.runWorker(ctx, w, noLifetime, report)
}

// runWorker is Work that also stops the worker a lifetime after it is ready,
// unless lifetime is negative. It reports whether the worker ended as told.
func (p *Pool) runWorker(ctx context.Context, w Worker, lifetime time.Duration, onStep func(Truth)) bool {
	env := w.Env
	if _, given := lookUp(env, "CUDA_VISIBLE_DEVICES"); !given {
		// With only its own GPU visible, a worker does not open the others.
		env = append(slices.Clone(env), "CUDA_VISIBLE_DEVICES="+w.GPU)
	}
	child, err := p.Start(context.WithoutCancel(ctx), Process{Role: workerRole, Container: w.Container, Env: env})
	if err != nil {
		onStep(Truth{Step: Ended, Err: err})
		return false
	}
	r := &runningWorker{
		child:   child,
		onStep:  onStep,
		reports: make(chan worker.Report),
		state:   Truth{PID: child.PID},
	}
	go r.converse(worker.Order{
		GPU:      w.GPU,
		Bytes:    w.Bytes,
		Duty:     w.Duty,
		Flood:    w.Flood,
		Seed:     w.Seed,
		Deadline: w.Deadline,
	})
	failure := r.follow(ctx, lifetime)
	r.state.Err = r.stop(exitSignals[w.Exit], failure)
	r.reach(Ended)
	return r.state.Err == nil
}

// exitSignals gives the signal for a Worker's Exit. A clean exit has none.
var exitSignals = map[string]syscall.Signal{"sigterm": syscall.SIGTERM, "sigkill": syscall.SIGKILL}

var errEndedEarly = errors.New("it ended before it was told to")

// runningWorker is the pool's side of one worker process.
type runningWorker struct {
	child   *Child
	onStep  func(Truth)
	reports chan worker.Report // closed when the connection ends
	state   Truth
	failure string // as the worker reported it; may be read once reports is closed
}

func (r *runningWorker) reach(step Step) {
	r.state.Step = step
	r.onStep(r.state)
}

func (r *runningWorker) updateTimes(report worker.Report) {
	r.state.Elapsed = report.Elapsed
	r.state.Spun = report.Spun
	r.state.Waited = report.Waited
}

// converse passes the worker's reports on, and sends it the order after the first.
func (r *runningWorker) converse(order worker.Order) {
	defer close(r.reports)
	decoder := json.NewDecoder(r.child)
	passOn := func() bool {
		var report worker.Report
		if decoder.Decode(&report) != nil {
			return false
		}
		if report.Failure != "" {
			r.failure = report.Failure
			return false
		}
		r.reports <- report
		return true
	}
	// The first report has the worker's PID in its container. The order waits for
	// it, so that both PIDs are known before the driver can list the worker.
	if !passOn() || json.NewEncoder(r.child).Encode(order) != nil {
		return
	}
	for passOn() {
	}
}

// follow turns reports into steps. It returns nil when it is time to stop the
// worker, and otherwise the reason that the worker cannot go on.
//
// A worker that is still starting when ctx ends gets time to become ready.
func (r *runningWorker) follow(ctx context.Context, lifetime time.Duration) error {
	var lifetimeOver, startOverdue <-chan time.Time
	phaseOver := ctx.Done()
	next := Started
	for {
		select {
		case report, open := <-r.reports:
			if !open {
				return errEndedEarly
			}
			r.updateTimes(report)
			r.state.ContainerPID = report.PID
			r.reach(next)
			if next == Ready && lifetime >= 0 {
				lifetimeOver = time.After(lifetime)
			}
			next = min(next+1, Running)
			if next == Running && ctx.Err() != nil {
				return nil
			}
		case <-lifetimeOver:
			return nil
		case <-phaseOver:
			if next == Running {
				return nil
			}
			phaseOver = nil
			startOverdue = time.After(driverTimeout)
		case <-startOverdue:
			return fmt.Errorf("it still had no GPU memory %s after its phase", driverTimeout)
		}
	}
}

// stop ends the worker with the signal, or cleanly if that is zero. Failure is
// what follow returned. The error is nil if the worker ran and ended as told.
func (r *runningWorker) stop(signal syscall.Signal, failure error) error {
	endedEarly := errors.Is(failure, errEndedEarly)
	switch {
	case endedEarly:
	case failure != nil:
		r.child.signal(syscall.SIGKILL)
	case signal != 0:
		r.reach(Stopping)
		r.child.signal(signal)
	default:
		r.reach(Stopping)
		_ = r.child.conn.CloseWrite() // if it is gone already, its exit says why
	}
	if err := r.awaitExit(); err != nil {
		return err
	}
	switch {
	case r.failure != "":
		return errors.New(r.failure)
	case endedEarly && r.child.exitError() != nil:
		return r.child.exitError()
	case failure != nil:
		return failure
	case signal != 0 && r.child.exit.Signal == signal:
		return nil
	}
	return r.child.exitError()
}

// awaitExit reads the worker's last reports while it exits. It fails only for a
// worker that cannot be killed.
func (r *runningWorker) awaitExit() error {
	defer r.child.conn.Close()
	result := make(chan error, 1)
	go func() {
		result <- r.child.waitOrKill(driverTimeout)
		// A stuck worker never closes its connection, so the reading below needs another end.
		_ = r.child.conn.SetReadDeadline(time.Now().Add(lastReportTimeout))
	}()
	for report := range r.reports {
		r.updateTimes(report)
	}
	return <-result
}
