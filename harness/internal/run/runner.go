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
	"github.com/gpusoak/gpusoak/harness/internal/run/keeper"
	"github.com/gpusoak/gpusoak/harness/internal/run/observer"
	"github.com/gpusoak/gpusoak/harness/internal/run/program"
	"github.com/gpusoak/gpusoak/harness/internal/run/watch"
	"github.com/gpusoak/gpusoak/scenarios"
	"github.com/gpusoak/gpusoak/workloads"
	"github.com/gpusoak/gpusoak/workloads/sim"
)

// ErrRecord says that a run ended because its record could not be written. What
// was written before can still be judged.
var ErrRecord = errors.New("the run was stopped")

// Config is what to run, and where.
type Config struct {
	Scenario     *scenarios.Scenario
	Dir          string
	Executable   string
	Version      string
	Rerun        []string
	Seed         uint64
	GPUs         []string
	OneGPU       bool
	Sim          *sim.Config
	DriverRoot   string
	Runtime      string
	EnforceLimit bool
	Resume       bool // go on with the run in Dir
	Notice       func(string)
	Progress     func(Progress)
}

// Progress is the state of a run, once a second.
type Progress struct {
	Phase            string
	Repeat, Repeats  int
	Elapsed, Planned time.Duration
	Processes        int
	Agents           []watch.Level
}

type run struct {
	Config
	header   record.Header
	record   *record.Writer
	trace    *os.File        // for helpers to hold
	pool     *workloads.Pool // nil when the run needs neither a driver nor Docker
	launcher program.Launcher
	watcher  *watch.Watcher
	gpus     []string
	injected []string // the environment of workers and the inside observer

	passes  []pass
	planned record.Millis // for those passes; zero when a job decides

	// Of a resumed run: its record, the time of its last row, its gaps so far,
	// and the last ID that it gave a process.
	stored      *record.Record
	from, away  record.Millis
	lastProcess int

	observers []*observer.Supervisor
	tenants   *tenants
	leftovers []func() // stop the jobs that were waited for

	lastWorker atomic.Int64
	processes  atomic.Int64
	stage      atomic.Pointer[record.Phase]
}

// Run returns an error only if the run could not begin or be recorded. When
// ctx ends, it tears down and marks the record as cut short.
func Run(ctx context.Context, config Config) error {
	r := &run{Config: config, passes: plan(config.Scenario)}
	var err error
	if config.Resume {
		r.record, r.stored, err = record.Reclaim(config.Dir)
	} else {
		r.record, err = record.Claim(config.Dir)
	}
	if err != nil {
		return err
	}
	defer r.record.Release()
	if err := r.awaitEarlierRun(ctx); err != nil {
		return err
	}
	defer r.trace.Close()
	defer func() {
		if r.pool != nil {
			r.pool.Close()
		}
	}()
	if err := r.prepare(ctx); err != nil {
		if ctx.Err() != nil {
			return errors.New("interrupted before the run began")
		}
		return err
	}
	if err := r.beginRecord(); err != nil {
		return err
	}
	cut, err := r.execute(ctx)
	if err != nil {
		cut = r.launcher.Secrets.Mask(err.Error())
	}
	if unwritten := r.record.Finish(cut); unwritten != nil && err == nil {
		return fmt.Errorf("%w: %w", ErrRecord, unwritten)
	}
	return err
}

// awaitEarlierRun keeps a resumed run's agents from meeting the killed run's,
// which may still have their ports and their GPU memory.
func (r *run) awaitEarlierRun(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, 3*keeper.Grace)
	defer cancel()
	r.trace, err = r.record.Trace(ctx, func() { r.Notice("waiting for what the earlier run started to stop") })
	return err
}

func (r *run) beginRecord() error {
	if r.Resume {
		return r.resume()
	}
	r.header.Started = time.Now().UTC().Truncate(time.Millisecond)
	if err := r.record.Begin(r.header, redacted(r.Scenario, r.launcher.Secrets).YAML()); err != nil {
		return fmt.Errorf("begin the record: %w", err)
	}
	return nil
}

// execute says why the run was cut short, if it was.
func (r *run) execute(parent context.Context) (cut string, err error) {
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
	r.watcher.Interrupted = parent.Done()
	if err = r.watcher.Start(ctx, r.record, r.lastProcess); err == nil {
		r.startObservers(background, &tasks)
		tasks.Go(func() { r.keepReporting(background) })
		err = r.runPhases(ctx)
	}
	if ctx.Err() != nil {
		cut = context.Cause(ctx).Error()
	}
	// Observers and agents stop first, so that the last readings show the node
	// as the phases left it.
	stopBackground()
	tasks.Go(func() { r.watcher.Stop(err == nil && parent.Err() == nil) })
	tasks.Wait()
	for _, stop := range r.leftovers {
		tasks.Go(stop)
	}
	tasks.Wait()
	return cut, err
}

func (r *run) keepReporting(ctx context.Context) {
	// A ticker keeps step with the sampler's, and waking once for both is cheaper.
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		progress := Progress{
			Phase: "starting", Repeats: r.Scenario.Repeat, Processes: int(r.processes.Load()), Agents: r.watcher.Levels(),
			Elapsed: r.record.Now().Duration(),
		}
		if r.planned > 0 {
			progress.Planned = (r.from + r.planned).Duration()
		}
		if stage := r.stage.Load(); stage != nil {
			progress.Phase, progress.Repeat = stage.Name, stage.Repeat
			if stage.Stage == record.Settle {
				progress.Phase = "settling"
			} else if stage.Stage != record.Active {
				progress.Phase += " (" + string(stage.Stage) + ")"
			}
		}
		r.Progress(progress)
	}
}

func (r *run) event(kind record.EventKind, subject, text string) {
	r.record.Append(record.Row{Event: &record.Event{Kind: kind, Subject: subject, Text: r.launcher.Secrets.Mask(text)}})
}

// sleep reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
