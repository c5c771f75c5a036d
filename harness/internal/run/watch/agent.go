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

// comeback is how long a dead agent that we did not launch is waited for before
// it no longer keeps the run going. Kubernetes backs off for up to five minutes.
const comeback = 6 * time.Minute

// shutdownLag is how long after an agent gpusoak may get the same SIGTERM.
const shutdownLag = 500 * time.Millisecond

type agent struct {
	spec    scenarios.Agent
	index   int
	entry   int // in the scenario
	name    string
	command string
	figures []*figure
	running *program.Running // nil unless we launched it
	pod     *podPlace        // nil unless it was named by its pod

	lost     chan struct{} // signals that root is gone
	rates    chan scenarios.Rate
	page     atomic.Pointer[scrape.Page] // the latest that was parsed
	failures sync.Map

	// Guarded by the watcher's lock.
	root      proc.Stat
	container string
	cgroup    *proc.Cgroup
	memory    proc.CgroupMemory // as last recorded
	dead      bool
}

func newAgent(spec scenarios.Agent) (*agent, error) {
	figures, err := newFigures(spec.Accuracy)
	return &agent{spec: spec, name: spec.Name, figures: figures, lost: make(chan struct{}, 1), rates: make(chan scenarios.Rate, 1)}, err
}

func (a *agent) launched() bool { return len(a.spec.Command) > 0 || a.spec.Image != "" }

func (w *Watcher) begin(ctx context.Context, a *agent) (err error) {
	if a.dead {
		w.event(record.ReadFailed, a, "it was not found again when the run resumed")
		return nil
	}
	root, container, follow := a.root, a.container, w.followAttached
	if a.launched() {
		var limit int64
		if w.EnforceLimit {
			limit = int64(a.spec.Limit)
		}
		if a.running, err = w.launcher.Launch(ctx, a.name, a.spec.Program, limit); err != nil {
			return err
		}
		// A program that is gone already has no root, and followLaunched says so.
		root, _ = proc.System.Stat(a.running.PID)
		container, follow = a.running.Container, w.followLaunched
	}
	w.adopt(a, root, container, record.AgentStarted)
	w.tasks.Go(func() { follow(ctx, a) })
	if a.spec.Container != "" && a.pod == nil {
		w.tasks.Go(func() {
			state, _ := w.launcher.Pool.Inspect(ctx, container) // if it is gone, there is nothing to hear of
			w.launcher.Pool.WatchOOM(ctx, state.Name, func() { w.event(record.AgentOOM, a, oomText) })
		})
	}
	if a.spec.Scrape != "" {
		w.tasks.Go(func() { w.keepScraping(ctx, a) })
	}
	for _, f := range a.figures {
		if f.pattern != nil {
			w.tasks.Go(func() { w.keepReading(ctx, a, f) })
		}
	}
	return nil
}

const oomText = "was killed for lack of memory"

// adopt makes root the agent's first process.
func (w *Watcher) adopt(a *agent, root proc.Stat, container string, kind record.EventKind) {
	text := "started"
	if root.PID != 0 {
		text = fmt.Sprintf("is PID %d", root.PID)
	}
	w.event(kind, a, text)
	if root.PID != 0 && w.Blind != nil {
		if why := w.Blind(a.spec, root.PID); why != "" {
			w.event(record.AgentBlind, a, why)
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	a.root, a.container, a.dead, a.cgroup = root, container, false, nil
	if root.PID == 0 {
		return
	}
	if cgroup, err := proc.System.Cgroup(root.PID); err == nil {
		a.cgroup = &cgroup
		memory, _ := cgroup.Memory() // sampleCgroup reports a failure
		a.memory = proc.CgroupMemory{OOMKills: memory.OOMKills}
	} else if a.pod == nil { // one pod is not shown another's, and Kubernetes tells its limit and its kills
		w.readFailed(a, "its cgroup", err)
	}
	if !w.join(a, root) {
		a.signalLost()
	}
	// Its children may be older than this, so every process is looked at again.
	w.table = proc.System.NewTable()
}

func (a *agent) signalLost() {
	select {
	case a.lost <- struct{}{}:
	default:
	}
}

// followLaunched takes a first process that succeeds and leaves others running
// for a daemon's start-up, and anything else for the agent's end.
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
	defer w.bury(a)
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
		// A machine that shuts down signals the agent and gpusoak alike.
		select {
		case <-w.Interrupted:
			return
		case <-ctx.Done():
		case <-time.After(shutdownLag):
		}
	}
	w.event(record.AgentExited, a, a.running.Describe(end))
}

func (w *Watcher) followAttached(ctx context.Context, a *agent) {
	for {
		select {
		case <-a.lost:
		case <-ctx.Done():
			return
		}
		if a.spec.Container == "" && a.pod == nil && w.oomKillsRose(a) {
			w.event(record.AgentOOM, a, oomText)
		}
		if a.spec.Container != "" && w.launcher.Pool.EngineStopping(ctx) {
			w.event(record.AgentLost, a, program.WithEngine)
		} else {
			w.event(record.AgentExited, a, fmt.Sprintf("ended (PID %d)", a.root.PID))
		}
		for died := time.Now(); ; {
			if root, container, ok := w.successor(ctx, a); ok {
				w.adopt(a, root, container, record.AgentRestarted)
				break
			}
			if time.Since(died) > comeback {
				w.bury(a)
			}
			select {
			case <-time.After(min(w.sample, time.Second)):
			case <-ctx.Done():
				return
			}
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
	memory, err := a.cgroup.Memory()
	return err == nil && memory.OOMKills > a.memory.OOMKills
}

func (w *Watcher) bury(a *agent) {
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
