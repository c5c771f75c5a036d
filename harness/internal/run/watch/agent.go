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
	// RestartWait is how long a run waits for an attached agent to be restarted before
	// it counts the agent as dead. Kubernetes backs off for up to five minutes.
	RestartWait = 6 * time.Minute

	oomText = "was killed for lack of memory"
)

type agent struct {
	spec    scenarios.Agent
	index   int // in the record's header
	entry   int // in the scenario
	name    string
	command string
	figures []*figure
	pod     *podLocation // nil unless it was named by its pod
	group   *group       // nil unless it is a whole service or cgroup
	details detailPlan

	client   Client // nil unless it is scraped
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
	// starts counts the times that its memory began anew.
	starts int
	// rootExit is how its first process ended. It is nil until then, or if that is not known.
	rootExit *record.Exit
	// running is its latest launch, which stays between lives. It is nil unless we launched it.
	running *program.Running
	// stopped is set once that launch has been told to stop.
	stopped bool
	// lifeBegan is when it was last launched or found, and askedToEnd is set once an action has asked that life to end.
	lifeBegan  time.Time
	askedToEnd bool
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
		if err := w.launch(ctx, a, record.AgentStarted); err != nil {
			return err
		}
		w.tasks.Go(func() { w.followLaunched(ctx, a) })
	} else {
		w.beginLife(a, lifeStart{kind: record.AgentStarted, root: a.root, container: container})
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

// lifeStart is how one life of an agent began.
type lifeStart struct {
	kind      record.EventKind
	root      proc.Stat
	container string
	running   *program.Running // nil unless we launched it
}

// beginLife records a start or a restart, and makes its root the agent's first process.
func (w *Watcher) beginLife(a *agent, start lifeStart) {
	root := start.root
	text := "started"
	switch {
	case start.running != nil && start.kind == record.AgentRestarted:
		// A report counts events with the same text as one, and these can be thousands.
		text = "was launched again"
	case root.PID != 0:
		text = fmt.Sprintf("is PID %d", root.PID)
	}
	w.event(start.kind, a, text)
	if root.PID != 0 && w.config.Blind != nil {
		if why := w.config.Blind(a.spec, root.PID); why != "" {
			w.event(record.AgentBlind, a, why)
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	a.root = root
	a.container = start.container
	a.running = start.running
	a.stopped = false
	a.lifeBegan = time.Now()
	a.askedToEnd = false
	a.starts++
	a.rootExit = nil
	a.page.Store(nil)
	a.dead = false
	a.cgroup = nil
	if root.PID == 0 {
		return
	}
	if a.running == nil && a.container == "" && a.group == nil {
		a.ancestors = w.ancestorsOf(root)
		a.reaped = root.Reaped
	}
	cgroup, err := w.findCgroup(a)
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

// findCgroup gives the cgroup that a new life's memory is charged to, and notes whether it has that to itself.
func (w *Watcher) findCgroup(a *agent) (Cgroup, error) {
	if a.group == nil {
		a.ownsCgroup = w.hasContainerToItself(a)
	} else if own, found := w.enterGroup(a); found {
		return own, nil
	}
	return w.edges.Proc.Cgroup(a.root.PID)
}

func (a *agent) signalRootGone() {
	select {
	case a.rootGone <- struct{}{}:
	default:
	}
}

// followAttached records each end and each restart of an agent that something else runs.
func (w *Watcher) followAttached(ctx context.Context, a *agent) {
	if a.group != nil {
		w.followGroup(ctx, a)
		return
	}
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
			w.recordEnd(a, fmt.Sprintf("ended (PID %d)", a.root.PID), w.attachedEnd(ctx, a))
		}
		if !w.awaitRestart(ctx, a) {
			return
		}
	}
}

// attachedEnd says how an attached agent has just ended, as far as the kernel or Docker can tell.
func (w *Watcher) attachedEnd(ctx context.Context, a *agent) record.AgentEnd {
	w.mu.Lock()
	end := record.AgentEnd{Exit: a.rootExit, ByEngine: a.inDocker() || a.pod != nil}
	w.mu.Unlock()
	if end.Exit == nil && a.spec.AllowRestarts && a.inDocker() && a.spec.Match == "" {
		// Docker has the code only until it starts the container again.
		if state, err := w.edges.Engine.Inspect(ctx, a.container); err == nil && state.PID == 0 {
			end.Exit = &record.Exit{Code: state.ExitCode}
		}
	}
	return end
}

// recordEnd records that an agent exited. How it did matters only if it allows restarts.
func (w *Watcher) recordEnd(a *agent, text string, end record.AgentEnd) {
	event := record.Event{Kind: record.AgentExited, Subject: a.name, Text: w.config.Secrets.Mask(text)}
	if a.spec.AllowRestarts {
		event.End = &end
	}
	w.record.Append(record.Row{Event: &event})
}

// awaitRestart reports false if ctx ended first. It goes on looking after it has
// marked the agent dead, as other agents may keep the run going.
func (w *Watcher) awaitRestart(ctx context.Context, a *agent) bool {
	died := time.Now()
	for {
		if root, container, ok := w.successor(ctx, a); ok {
			w.beginLife(a, lifeStart{kind: record.AgentRestarted, root: root, container: container})
			return true
		}
		if time.Since(died) > RestartWait {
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
