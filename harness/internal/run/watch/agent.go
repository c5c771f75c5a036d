package watch

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
	"github.com/gpusoak/gpusoak/harness/internal/run/program"
	"github.com/gpusoak/gpusoak/harness/internal/run/scrape"
	"github.com/gpusoak/gpusoak/scenarios"
)

const (
	// restartWait is how long a run waits for an attached agent to be restarted before
	// it counts the agent as dead. Kubernetes backs off for up to five minutes.
	restartWait = 6 * time.Minute
	// shutdownLag is how much later than an agent gpusoak may get the SIGTERM of a shutdown.
	shutdownLag = 500 * time.Millisecond

	oomText = "was killed for lack of memory"
)

type agent struct {
	spec    scenarios.Agent
	index   int // in the record's header
	entry   int // in the scenario
	name    string
	command string
	figures []*figure
	running *program.Running // nil unless we launched it
	pod     *podLocation     // nil unless it was named by its pod

	rootGone chan struct{}
	rates    chan scenarios.Rate
	page     atomic.Pointer[scrape.Page] // the latest that was parsed
	failures sync.Map                    // the readings whose failure is on record

	// Guarded by the watcher's lock.
	root       proc.Stat // its first process
	container  string
	cgroup     Cgroup            // nil when it is not known
	memory     proc.CgroupMemory // as last recorded
	ownsCgroup bool
	dead       bool
	// atFirstDetail is nil until a detail has been asked for.
	atFirstDetail *extent
	// These are for an attached agent's orphans. Reaped sums its processes' Stat.Reaped.
	ancestors []int
	reaped    int64
	suspects  []proc.Stat
}

func newAgent(spec scenarios.Agent) (*agent, error) {
	figures, err := newFigures(spec.Accuracy)
	if err != nil {
		return nil, err
	}
	return &agent{
		spec:     spec,
		name:     spec.Name,
		figures:  figures,
		rootGone: make(chan struct{}, 1),
		rates:    make(chan scenarios.Rate, 1),
	}, nil
}

func isLaunched(spec scenarios.Agent) bool { return len(spec.Command) > 0 || spec.Image != "" }

// inDocker reports whether the agent was named by a Docker container. With a pod,
// the container is one of that pod's.
func (a *agent) inDocker() bool { return a.spec.Container != "" && a.pod == nil }

// startAgent launches an agent or attaches to it, and starts all that follows it.
func (w *Watcher) startAgent(ctx context.Context, a *agent) error {
	if a.dead {
		w.event(record.ReadFailed, a, "it was not found again when the run resumed")
		return nil
	}
	container := a.container
	if isLaunched(a.spec) {
		if err := w.launch(ctx, a); err != nil {
			return err
		}
		w.tasks.Go(func() { w.followLaunched(ctx, a) })
	} else {
		w.beginLife(a, a.root, container, record.AgentStarted)
		w.tasks.Go(func() { w.followAttached(ctx, a) })
	}
	if a.inDocker() {
		w.tasks.Go(func() {
			state, _ := w.edges.Engine.Inspect(ctx, container) // a container that is gone has no kills to report
			w.edges.Engine.WatchOOM(ctx, state.Name, func() { w.event(record.AgentOOM, a, oomText) })
		})
	}
	if a.spec.Scrape != "" {
		w.tasks.Go(func() { w.keepScraping(ctx, a) })
	}
	for _, f := range a.figures {
		if f.pattern != nil {
			w.tasks.Go(func() { w.keepReadingFigures(ctx, a, f) })
		}
	}
	return nil
}

func (w *Watcher) launch(ctx context.Context, a *agent) error {
	var limit int64
	if w.config.EnforceLimit {
		limit = int64(a.spec.Limit)
	}
	running, err := w.edges.Launcher.Launch(ctx, a.name, a.spec.Program, limit)
	if err != nil {
		return err
	}
	a.running = running
	// A program that is gone already has no root, and followLaunched records its end.
	root, _ := w.edges.Proc.Stat(running.PID)
	w.beginLife(a, root, running.Container, record.AgentStarted)
	return nil
}

// beginLife records a start or a restart, and makes root the agent's first process.
func (w *Watcher) beginLife(a *agent, root proc.Stat, container string, kind record.EventKind) {
	text := "started"
	if root.PID != 0 {
		text = fmt.Sprintf("is PID %d", root.PID)
	}
	w.event(kind, a, text)
	if root.PID != 0 && w.config.Blind != nil {
		if why := w.config.Blind(a.spec, root.PID); why != "" {
			w.event(record.AgentBlind, a, why)
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	a.root = root
	a.container = container
	a.dead = false
	a.cgroup = nil
	if root.PID == 0 {
		return
	}
	a.ownsCgroup = w.hasContainerToItself(a)
	if a.running == nil && a.container == "" {
		a.ancestors = w.ancestorsOf(root)
		a.reaped = root.Reaped
	}
	cgroup, err := w.edges.Proc.Cgroup(root.PID)
	if err == nil {
		a.cgroup = cgroup
		a.memory = proc.CgroupMemory{OOMKills: cgroup.OOMKills()}
	} else if a.pod == nil {
		// A pod may not see another pod's cgroup. Kubernetes tells us its limit and its kills.
		w.readFailed(a, "its cgroup", err)
	}
	if !w.addMember(a, root) {
		a.signalRootGone()
	}
	// The last scan may have passed over its children, so the next one lists every process.
	w.table = w.edges.Proc.NewTable()
}

func (a *agent) signalRootGone() {
	select {
	case a.rootGone <- struct{}{}:
	default:
	}
}

// followLaunched records the end of a launched agent. A first process that exits
// with success and leaves others running is a daemon starting up, and no end.
func (w *Watcher) followLaunched(ctx context.Context, a *agent) {
	var end program.End
	select {
	case end = <-a.running.Ended:
	case <-ctx.Done():
		return
	}
	if end.OK {
		select {
		case next, ok := <-a.running.Ended:
			if ok {
				end = next
			}
		case <-ctx.Done():
			return
		}
	}
	defer w.markDead(a)
	switch {
	case end.Lost:
		w.event(record.AgentLost, a, end.Text)
		return
	case end.OverLimit:
		w.event(record.AgentOverLimit, a, end.Text)
		return
	case end.OOM || !end.OK && w.oomKillsRose(a):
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
	w.event(record.AgentExited, a, a.running.Describe(end))
}

// followAttached records each end and each restart of an agent that something else runs.
func (w *Watcher) followAttached(ctx context.Context, a *agent) {
	for {
		select {
		case <-a.rootGone:
		case <-ctx.Done():
			return
		}
		// Docker and Kubernetes report the kills in their containers themselves.
		if a.spec.Container == "" && a.pod == nil && w.oomKillsRose(a) {
			w.event(record.AgentOOM, a, oomText)
		}
		if a.inDocker() && w.edges.Engine.EngineStopping(ctx) {
			w.event(record.AgentLost, a, program.WithEngine)
		} else {
			w.event(record.AgentExited, a, fmt.Sprintf("ended (PID %d)", a.root.PID))
		}
		if !w.awaitRestart(ctx, a) {
			return
		}
	}
}

// awaitRestart reports false if ctx ended first. It goes on looking after it has
// marked the agent dead, as other agents may keep the run going.
func (w *Watcher) awaitRestart(ctx context.Context, a *agent) bool {
	died := time.Now()
	for {
		if root, container, ok := w.successor(ctx, a); ok {
			w.beginLife(a, root, container, record.AgentRestarted)
			return true
		}
		if time.Since(died) > restartWait {
			w.markDead(a)
		}
		select {
		case <-time.After(min(w.config.Sample, time.Second)):
		case <-ctx.Done():
			return false
		}
	}
}

// oomKillsRose reports whether the agent's cgroup had a kill since it was last
// sampled. The cgroup may be shared, so that counts only when the agent dies.
func (w *Watcher) oomKillsRose(a *agent) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if a.cgroup == nil {
		return false
	}
	return a.cgroup.OOMKills() > a.memory.OOMKills
}

// markDead closes allDead when the agent was the last one alive.
func (w *Watcher) markDead(a *agent) {
	w.mu.Lock()
	defer w.mu.Unlock()
	a.dead = true
	for _, other := range w.agents {
		if !other.dead {
			return
		}
	}
	select {
	case <-w.allDead:
	default:
		close(w.allDead)
	}
}
