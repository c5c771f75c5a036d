// Package run carries a scenario out and records what happens. It never judges.
package run

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/redact"
	"github.com/gpusoak/gpusoak/harness/internal/run/keeper"
	"github.com/gpusoak/gpusoak/harness/internal/run/observer"
	"github.com/gpusoak/gpusoak/harness/internal/run/trace"
	"github.com/gpusoak/gpusoak/harness/internal/run/watch"
	"github.com/gpusoak/gpusoak/scenarios"
	"github.com/gpusoak/gpusoak/workloads/sim"
)

// ErrRecord says that a run ended because its record could not be written. What
// was written before can still be judged.
var ErrRecord = errors.New("the run was stopped")

// Config is what to run, and where. Its fields are described at harness.Config.
type Config struct {
	Scenario     *scenarios.Scenario
	Dir          string
	Executable   string
	Version      string
	Rerun        []string
	Seed         uint64
	GPUs         []string
	OneGPU       bool
	Sim          *sim.Config // nil is the node's own driver
	DriverRoot   string
	Runtime      string
	EnforceLimit bool
	Resume       bool // go on with the run in Dir
	Continue     bool // resume it if it is there, and else begin it
	Notice       func(string)
	Progress     func(Progress)
}

// runner is the state of one run.
type runner struct {
	Config
	edges
	record   recorder
	readings *readings // is on the way to record
	// stored is the earlier part of a resumed run, and the zero value for a new one.
	stored storedRun
	// helperLock is held by every helper process, so that a later run can tell when all are gone.
	helperLock *os.File

	// These are set by prepare.
	header   record.Header
	secrets  redact.Set
	watcher  *watch.Watcher
	tracer   *trace.Tracer // nil unless an agent is traced or sped up
	gpus     []string      // UUIDs
	injected []string      // the environment of workers and the inside observer
	actions  *actions
	turns    []turn        // those that are still to run
	planned  record.Millis // the length of those turns; zero when a job decides it

	observers []*observer.Supervisor
	tenants   *tenants // nil when the run uses no GPU
	jobStops  []func() // for the jobs that were waited for, whose processes stay until the run ends

	unmodelled unmodelledCalls

	lastWorkerID atomic.Int64
	readyWorkers atomic.Int64 // how many have reached a GPU
	stage        atomic.Pointer[record.Phase]
}

// Run returns an error only if the run could not begin or be recorded. When
// ctx ends, it tears down and marks the record as cut short.
func Run(ctx context.Context, config Config) error {
	if config.Continue {
		finished, err := planContinue(&config)
		if finished || err != nil {
			return err
		}
	}
	writer, stored, err := claim(config)
	if err != nil {
		return err
	}
	defer writer.Release()
	helperLock, err := awaitEarlierRun(ctx, writer, config.Notice)
	if err != nil {
		return err
	}
	defer helperLock.Close()
	r := &runner{Config: config, record: writer, stored: stored, helperLock: helperLock}
	return r.run(ctx, openSystem)
}

// claim takes the run directory.
func claim(config Config) (*record.Writer, storedRun, error) {
	if !config.Resume {
		writer, err := record.Claim(config.Dir)
		return writer, storedRun{}, err
	}
	writer, stored, err := record.Reclaim(config.Dir)
	if err != nil {
		return nil, storedRun{}, err
	}
	return writer, storedRun{header: stored.Header, end: stored.End, rows: stored.Rows}, nil
}

// awaitEarlierRun waits for the agents of a killed run to stop, as they may still
// have the ports and the GPU memory that the resumed run's agents need.
func awaitEarlierRun(ctx context.Context, writer *record.Writer, notice func(string)) (helperLock *os.File, err error) {
	ctx, cancel := context.WithTimeout(ctx, 3*keeper.Grace)
	defer cancel()
	return writer.Trace(ctx, func() { notice("waiting for what the earlier run started to stop") })
}

func (r *runner) run(ctx context.Context, open opener) error {
	defer func() {
		if r.pool != nil {
			r.pool.Close()
		}
	}()
	r.followUnmodelledCalls()
	if err := r.prepare(ctx, open); err != nil {
		if ctx.Err() != nil {
			return errors.New("interrupted before the run began")
		}
		return r.recordGPUFault(err)
	}
	if err := r.beginRecord(); err != nil {
		return err
	}
	cut, err := r.execute(ctx)
	if err != nil {
		cut = r.secrets.Mask(err.Error())
	}
	writeErr := r.record.Finish(cut)
	if err == nil && writeErr != nil {
		return fmt.Errorf("%w: %w", ErrRecord, writeErr)
	}
	return err
}

func (r *runner) beginRecord() error {
	r.header.Simulated = r.onSimulator()
	if r.Resume {
		return r.resumeRecord()
	}
	r.header.Started = time.Now().UTC().Truncate(time.Millisecond)
	if err := r.record.Begin(r.header, redacted(r.Scenario, r.secrets).YAML()); err != nil {
		return fmt.Errorf("begin the record: %w", err)
	}
	return nil
}

// execute starts the agents and observers, runs the phases and stops everything.
// It says why the run was cut short, if it was.
func (r *runner) execute(parent context.Context) (cut string, err error) {
	ctx, abort := context.WithCancelCause(context.WithoutCancel(parent))
	defer abort(nil)
	go func() {
		select {
		case <-parent.Done():
			abort(errors.New("it was interrupted"))
		case <-r.watcher.AllDead():
			abort(errors.New("no agent was left to watch"))
		case <-r.record.Failed():
			abort(errors.New("the record could not be written"))
		case <-ctx.Done():
		}
	}()

	background, stopBackground := context.WithCancel(context.WithoutCancel(ctx))
	var tasks sync.WaitGroup
	r.unmodelled.start()
	err = r.watcher.Start(ctx, r.record, r.header.Gauges, r.stored.lastProcessID)
	if err == nil {
		r.tracer.Start(r.record.Append, r.treeOf)
		r.startObservers(background, &tasks)
		tasks.Go(func() { r.keepReportingProgress(background) })
		err = r.runPhases(ctx)
	}
	if ctx.Err() != nil {
		cut = context.Cause(ctx).Error()
	}
	// Observers and agents stop before the jobs do, so that the last readings show
	// the node as the phases left it.
	stopBackground()
	r.unmodelled.stop()
	r.tracer.Stop()
	r.watcher.Stop(err == nil)
	tasks.Wait()
	for _, stop := range r.jobStops {
		tasks.Go(stop)
	}
	tasks.Wait()
	return cut, err
}

func (r *runner) event(kind record.EventKind, subject, text string) {
	r.record.Append(record.Row{Event: &record.Event{Kind: kind, Subject: subject, Text: r.secrets.Mask(text)}})
}
