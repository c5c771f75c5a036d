// Package watch follows agents: it finds or launches them, samples their
// process trees, scrapes their pages and writes all that to the record.
package watch

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/convert"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
	"github.com/gpusoak/gpusoak/harness/internal/run/program"
	"github.com/gpusoak/gpusoak/scenarios"
)

// Watcher follows the agents of one run.
type Watcher struct {
	// Blind says why an agent, whose first process is pid, cannot see the
	// workers, or is empty. It may be nil.
	Blind func(spec scenarios.Agent, pid int) string
	// EnforceLimit stops a launched agent that outgrows its limit.
	EnforceLimit bool
	// Interrupted is closed when the run is told to stop. It may be nil.
	Interrupted <-chan struct{}

	launcher program.Launcher
	sample   time.Duration
	record   *record.Writer
	agents   []*agent
	stop     context.CancelFunc
	tasks    sync.WaitGroup
	looks    chan struct{}
	allDead  chan struct{}

	mu      sync.Mutex // guards what follows, and the agents' mutable fields
	table   *proc.Table
	members map[int]*member // by PID
	nextID  int
	ticks   int
	epoch   uint64 // the start time of the newest process when the run began
	buffer  []byte
}

// New makes a watcher that has no agents yet.
func New(launcher program.Launcher, sample time.Duration) *Watcher {
	return &Watcher{
		launcher: launcher, sample: sample, looks: make(chan struct{}, 1), allDead: make(chan struct{}),
		table: proc.System.NewTable(), members: map[int]*member{}, buffer: make([]byte, 64<<10),
	}
}

// Find resolves the agents of a scenario, without starting any. A pattern
// becomes an agent for each match.
func (w *Watcher) Find(ctx context.Context, specs []scenarios.Agent) error {
	all := w.census()
	claimed := map[int]bool{}
	for entry, spec := range specs {
		found, err := w.resolve(ctx, spec, all)
		if err != nil {
			return fmt.Errorf("agent %q: %w", spec.Name, err)
		}
		for _, a := range found {
			if claimed[a.root.PID] && !a.launched() {
				return fmt.Errorf("agent %q: PID %d is already watched as another agent", spec.Name, a.root.PID)
			}
			claimed[a.root.PID] = true
			a.index, a.entry = len(w.agents), entry
			w.agents = append(w.agents, a)
		}
	}
	return nil
}

// census lists the processes that are older than the run.
func (w *Watcher) census() []proc.Stat {
	all := proc.System.All()
	for _, stat := range all {
		w.epoch = max(w.epoch, stat.Start)
	}
	return all
}

// Agents describes the agents for the record's header.
func (w *Watcher) Agents() []record.Agent {
	described := make([]record.Agent, len(w.agents))
	mask := w.launcher.Secrets.Mask
	for i, a := range w.agents {
		described[i] = record.Agent{
			Name: a.name, Entry: a.entry, Command: w.recorded(a.command), Version: a.spec.Version, Scrape: mask(a.spec.Scrape),
			Limit: int64(a.spec.Limit), Budget: convert.Budget(a.spec.Budget), Accuracy: len(a.figures) > 0,
			Inside: a.spec.PIDNamespace == "workers" || a.spec.Accuracy.Memory.File != "" || a.spec.Accuracy.Utilization.File != "",
		}
	}
	return described
}

// Start launches the agents and begins to sample. Stop must follow, even after
// an error. Processes are numbered on from lastID.
func (w *Watcher) Start(ctx context.Context, to *record.Writer, lastID int) error {
	w.record, w.nextID = to, lastID
	ctx, w.stop = context.WithCancel(context.WithoutCancel(ctx))
	for _, a := range w.agents {
		if err := w.begin(ctx, a); err != nil {
			return fmt.Errorf("start agent %q: %w", a.name, err)
		}
	}
	if len(w.agents) > 0 {
		w.tasks.Go(func() { w.keepSampling(ctx) })
		w.tasks.Go(func() { w.keepLooking(ctx) })
	}
	return nil
}

// AllDead is closed when there were agents and none is left to watch.
func (w *Watcher) AllDead() <-chan struct{} { return w.allDead }

// Stop ends the sampling, takes a last close look if asked, and stops the
// agents that were launched.
func (w *Watcher) Stop(lastLook bool) {
	w.stop()
	w.tasks.Wait()
	var stopping sync.WaitGroup
	for _, a := range w.agents {
		stopping.Go(func() {
			if lastLook {
				w.look(context.Background(), a, "late")
			}
			if a.running == nil {
				return
			}
			if err := a.running.Stop(); err != nil {
				w.event(record.Unkillable, a, err.Error())
			}
		})
	}
	stopping.Wait()
	for _, m := range w.members {
		m.handle.Close()
	}
}

// Level is an agent's memory now.
type Level struct {
	Name      string
	Bytes     int64
	Processes int
}

// Levels gives the agents' latest readings.
func (w *Watcher) Levels() []Level {
	w.mu.Lock()
	defer w.mu.Unlock()
	levels := make([]Level, len(w.agents))
	for i, a := range w.agents {
		levels[i].Name = a.name
	}
	for _, m := range w.members {
		levels[m.agent.index].Bytes += (max(0, m.last[record.RSS]) + max(0, m.last[record.Swap])) << 10
		levels[m.agent.index].Processes++
	}
	return levels
}

// Owns reports whether a process belongs to an agent.
func (w *Watcher) Owns(pid int) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.members[pid] != nil
}

func (w *Watcher) event(kind record.EventKind, a *agent, text string) {
	w.record.Append(record.Row{Event: &record.Event{Kind: kind, Subject: a.name, Text: w.launcher.Secrets.Mask(text)}})
}

// readFailed records a failed reading once, as it will most likely fail each time.
func (w *Watcher) readFailed(a *agent, what string, err error) {
	if _, known := a.failures.LoadOrStore(what, true); !known {
		w.event(record.ReadFailed, a, fmt.Sprintf("%s could not be read: %v", what, err))
	}
}

// recorded gives a command line without its secrets, at a length that a report can show.
func (w *Watcher) recorded(command string) string {
	const longest = 400
	command = w.launcher.Secrets.Mask(command)
	if runes := []rune(command); len(runes) > longest {
		return string(runes[:longest]) + "…"
	}
	return command
}
