// Package watch follows agents: it finds or launches them, samples their
// process trees, scrapes their pages and writes all that to the record.
package watch

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/convert"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/redact"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/scenarios"
)

// Config says how to watch.
type Config struct {
	// Sample is the time between ticks.
	Sample time.Duration
	// Dir is the run directory, which heap profiles are kept in.
	Dir string
	// TracerDir has the files that a tracer makes in an agent's name. It is empty without one.
	TracerDir string
	Secrets   redact.Set
	// EnforceLimit stops a launched agent that outgrows its limit.
	EnforceLimit bool
	// Blind says why an agent, whose first process is pid, cannot see the
	// workers, or is empty. It may be nil.
	Blind func(spec scenarios.Agent, pid int) string
	// Notice takes what the user should know at once, from any goroutine. It may be nil.
	Notice func(string)
	// Interrupted is closed when the run is told to stop. It may be nil.
	Interrupted <-chan struct{}
	// WarmingUp reports whether the run is in a warm-up. It may be nil.
	WarmingUp func() bool
	// GPUs are those of the run.
	GPUs []result.GPU
	// Library locates an injected library's figures in WorkersLog, the file with the workers' output.
	Library    scenarios.Accuracy
	WorkersLog string
}

// Watcher follows the agents of one run.
type Watcher struct {
	config       Config
	edges        Edges
	record       Recorder
	agents       []*agent
	gauges       []*gauge
	stop         context.CancelFunc
	tasks        sync.WaitGroup
	detailsDue   chan struct{}
	gaugesDue    chan int // takes the number of the tick
	inventoryDue chan struct{}
	allDead      chan struct{}
	// epoch is the start time of the newest process when the run began.
	epoch uint64

	mu             sync.Mutex // guards what follows, and the agents' mutable fields
	table          Table
	members        map[int]*member     // by PID
	events         Events              // nil where the kernel's cannot be heard
	heardAll       bool                // events are heard, and none was lost since the last tick
	lineage        map[int]*descendant // by PID
	inventoryWoken time.Time
	lastID         int
	ticks          int
	nextGaugeTick  int
	buffer         []byte
}

// New makes a watcher that has no agents yet.
func New(config Config, edges Edges) *Watcher {
	return &Watcher{
		config:       config,
		edges:        edges,
		detailsDue:   make(chan struct{}, 1),
		gaugesDue:    make(chan int, 1),
		inventoryDue: make(chan struct{}, 1),
		lineage:      map[int]*descendant{},
		allDead:      make(chan struct{}),
		table:        edges.Proc.NewTable(),
		members:      map[int]*member{},
		buffer:       make([]byte, 64<<10),
	}
}

// Agents describes the agents for the record's header.
func (w *Watcher) Agents() []record.Agent {
	described := make([]record.Agent, len(w.agents))
	for i, a := range w.agents {
		readsFile := a.spec.Accuracy.Memory.File != "" || a.spec.Accuracy.Utilization.File != ""
		described[i] = record.Agent{
			Name:          a.name,
			Entry:         a.entry,
			Command:       w.recordedCommand(a.command),
			Version:       a.spec.Version,
			Scrape:        w.config.Secrets.Mask(a.spec.Scrape),
			Limit:         int64(a.spec.Limit),
			Budget:        convert.Budget(a.spec.Budget),
			Accuracy:      len(a.figures) > 0,
			OnlyGPUs:      OnlyOfGPUs(a.spec.Accuracy),
			Interval:      record.MillisOf(w.collectionInterval(a)),
			Inside:        a.spec.PIDNamespace == "workers" || readsFile,
			AllowRestarts: a.spec.AllowRestarts,
			InCgroup:      a.group != nil,
			Launched:      isLaunched(a.spec),
			Attached:      !isLaunched(a.spec),
			Trace:         a.spec.Trace,
			Speed:         a.spec.Speed,
			FastWallClock: a.spec.FastWallClock,
		}
	}
	return described
}

// Gauges names the gauges that can be read, for the record's header. A run
// without agents has none.
func (w *Watcher) Gauges() []catalog.MetricName {
	if len(w.agents) == 0 {
		return nil
	}
	return slices.Sorted(maps.Keys(w.edges.Gauges))
}

// Start launches the agents and begins to sample. Stop must follow, even after an
// error. It records the gauges that the header lists, and numbers processes on from lastID.
func (w *Watcher) Start(ctx context.Context, to Recorder, gauges []catalog.MetricName, lastID int) error {
	w.record = to
	w.lastID = lastID
	for _, metric := range gauges {
		// A later gpusoak may have begun the run.
		if read := w.edges.Gauges[metric]; read != nil {
			w.gauges = append(w.gauges, &gauge{metric: metric, read: read})
		}
	}
	ctx, w.stop = context.WithCancel(context.WithoutCancel(ctx))
	if w.edges.ListenForEvents != nil && len(w.agents) > 0 {
		// Without them, orphans are known by what they inherit.
		if events, err := w.edges.ListenForEvents(); err == nil {
			w.events = events
			w.heardAll = true
		}
	}
	if err := w.PrepareScrapes(); err != nil {
		return err
	}
	for _, a := range w.agents {
		if err := w.startAgent(ctx, a); err != nil {
			return fmt.Errorf("start agent %q: %w", a.name, err)
		}
	}
	if err := w.followLibrary(ctx); err != nil {
		return fmt.Errorf("read the workers' output: %w", err)
	}
	if len(w.agents) > 0 {
		w.tasks.Go(func() { w.keepSampling(ctx) })
		// Stop does not wait for this: reading a process that is stuck in the driver can block for ever.
		go w.keepGauging(ctx)
		if w.edges.NewInventory != nil {
			go w.keepInventory(ctx)
		}
		w.tasks.Go(func() { w.serveDetails(ctx) })
	}
	return nil
}

// AllDead is closed when there were agents and none is left to watch.
func (w *Watcher) AllDead() <-chan struct{} { return w.allDead }

// Stop ends the sampling, records a last detail of each agent if asked, and
// stops the agents that were launched.
func (w *Watcher) Stop(lastDetail bool) {
	w.stop()
	w.tasks.Wait()
	w.endSampling()
	trees := make([]census, len(w.agents))
	w.takeCensus(trees)
	var stopping sync.WaitGroup
	for i, a := range w.agents {
		stopping.Go(func() {
			if lastDetail {
				w.recordLastDetail(a, trees[i])
			}
			w.stopLaunched(a)
		})
	}
	stopping.Wait()
	for _, m := range w.members {
		m.handle.Close()
	}
}

// endSampling records the last peaks, and stops listening.
func (w *Watcher) endSampling() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.recordPeaks()
	if w.events != nil {
		w.events.Close()
		w.events = nil
	}
}

// Level is the memory of an agent's tree at the last tick.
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
		level := &levels[m.agent.index]
		level.Bytes += (max(0, m.last[record.RSS]) + max(0, m.last[record.Swap])) * catalog.KiB
		level.Processes++
	}
	return levels
}

// Owns reports whether a process belongs to an agent.
func (w *Watcher) Owns(pid int) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.members[pid] != nil
}

// Owners names the agents that any of the processes belong to.
func (w *Watcher) Owners(pids []int) (names []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, pid := range pids {
		if m := w.members[pid]; m != nil {
			names = append(names, m.agent.name)
		}
	}
	return names
}

func (w *Watcher) event(kind record.EventKind, a *agent, text string) {
	event := record.Event{Kind: kind, Subject: a.name, Text: w.config.Secrets.Mask(text)}
	w.record.Append(record.Row{Event: &event})
}

// readFailed records a failed reading once, as it will most likely fail each time.
func (w *Watcher) readFailed(a *agent, what string, err error) {
	w.metricFailed(a, "", what, err)
}

// treeUnseen records, once, that some of an agent's processes go unsampled.
func (w *Watcher) treeUnseen(a *agent, err error) {
	if _, known := a.failures.LoadOrStore(record.TreeUnseen, true); !known {
		w.event(record.TreeUnseen, a, err.Error())
	}
}

// metricFailed is readFailed for a reading that explains the missing samples of one metric and of no other.
func (w *Watcher) metricFailed(a *agent, metric catalog.MetricName, what string, err error) {
	if _, known := a.failures.LoadOrStore(what, true); known {
		return
	}
	text := w.config.Secrets.Mask(fmt.Sprintf("%s could not be read: %v", what, err))
	event := record.Event{Kind: record.ReadFailed, Subject: a.name, Metric: metric, Text: text}
	w.record.Append(record.Row{Event: &event})
}

// recordedCommand gives a command line without its secrets, at a length that a report can show.
func (w *Watcher) recordedCommand(command string) string {
	const longest = 400
	return words.Cut(w.config.Secrets.Mask(command), longest)
}
