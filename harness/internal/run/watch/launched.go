package watch

import (
	"context"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/program"
)

const (
	// shutdownLag is how much later than an agent gpusoak may get the SIGTERM of a shutdown.
	shutdownLag = 500 * time.Millisecond
	// An agent is launched again after shortestPause. That doubles, up to longestPause,
	// each time in a row that it exits with 0 within hastyLife.
	shortestPause = 100 * time.Millisecond
	longestPause  = time.Second
	hastyLife     = 250 * time.Millisecond
)

// launch starts a life, and records it as an event of that kind.
func (w *Watcher) launch(ctx context.Context, a *agent, kind record.EventKind) error {
	var limit int64
	if w.config.EnforceLimit {
		limit = int64(a.spec.Limit)
	}
	running, err := w.edges.Launcher.Launch(ctx, a.name, a.spec.Program, limit)
	if err != nil {
		return err
	}
	// A program that is gone already has no root, and followLaunched records its end.
	root, _ := w.edges.Proc.Stat(running.PID)
	w.beginLife(a, lifeStart{kind: kind, root: root, container: running.Container, running: running})
	return nil
}

// latestLaunch is nil for an attached agent.
func (w *Watcher) latestLaunch(a *agent) *program.Running {
	w.mu.Lock()
	defer w.mu.Unlock()
	return a.running
}

// stopLaunched ends what is left of an agent's latest launch, unless that has been done.
func (w *Watcher) stopLaunched(a *agent) {
	w.mu.Lock()
	running := a.running
	done := running == nil || a.stopped
	a.stopped = true
	w.mu.Unlock()
	if done {
		return
	}
	if err := running.Stop(); err != nil {
		w.event(record.Unkillable, a, err.Error())
	}
}

// followLaunched records each end of a launched agent, and launches it again if it is meant to come back.
func (w *Watcher) followLaunched(ctx context.Context, a *agent) {
	var pause time.Duration
	for {
		began := time.Now()
		running := w.latestLaunch(a)
		end, ended := awaitEnd(ctx, running)
		if !ended {
			return
		}
		outOfMemory := end.OOM || !end.OK && w.oomKillsRose(a)
		if !a.spec.AllowRestarts || outOfMemory || end.Exit == nil || !end.Exit.InOrder() {
			w.recordLastEnd(ctx, a, end, outOfMemory)
			w.markDead(a)
			return
		}
		w.recordEnd(a, end.Text, record.AgentEnd{Exit: end.Exit, Launched: true})
		if end.OK && time.Since(began) < hastyLife {
			pause = min(max(2*pause, shortestPause), longestPause)
		} else {
			pause = shortestPause
		}
		if !w.relaunch(ctx, a, pause) {
			return
		}
	}
}

// awaitEnd reports false if ctx ended first. A first process that exits with
// success and leaves others running is a daemon starting up, and no end.
func awaitEnd(ctx context.Context, running *program.Running) (end program.End, ended bool) {
	select {
	case end = <-running.Ended:
	case <-ctx.Done():
		return end, false
	}
	if !end.OK {
		return end, true
	}
	select {
	case next, ok := <-running.Ended:
		if ok {
			end = next
		}
		return end, true
	case <-ctx.Done():
		return end, false
	}
}

// relaunch reports false if the run is ending, or the agent could not be launched.
func (w *Watcher) relaunch(ctx context.Context, a *agent, pause time.Duration) bool {
	// Its children may have the ports that the next life needs.
	w.stopLaunched(a)
	select {
	case <-time.After(pause):
	case <-w.config.Interrupted:
		return false
	case <-ctx.Done():
		return false
	}
	// A launch that is cut off half-way could leave a container that nothing stops.
	if err := w.launch(context.WithoutCancel(ctx), a, record.AgentRestarted); err != nil {
		w.event(record.AgentExited, a, "could not be launched again: "+err.Error())
		w.markDead(a)
		return false
	}
	return true
}

// recordLastEnd is for an end after which the agent is not launched again.
func (w *Watcher) recordLastEnd(ctx context.Context, a *agent, end program.End, outOfMemory bool) {
	switch {
	case end.Lost:
		w.event(record.AgentLost, a, end.Text)
		return
	case end.OverLimit:
		w.event(record.AgentOverLimit, a, end.Text)
		return
	case outOfMemory:
		w.event(record.AgentOOM, a, oomText)
	case end.OK || end.Terminated:
		// A machine that shuts down signals both the agent and gpusoak. That is no fault of the agent's.
		select {
		case <-w.config.Interrupted:
			return
		case <-ctx.Done():
		case <-time.After(shutdownLag):
		}
	}
	// A child that ended just before it did must not seem to have been left running.
	if w.Levels()[a.index].Processes > 1 {
		w.tick()
	}
	w.recordEnd(a, w.latestLaunch(a).Describe(end), record.AgentEnd{Exit: end.Exit, Launched: true})
}
