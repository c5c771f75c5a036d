package state

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

// MemoryPart is a part of an agent's memory. The parts say where a leak is, and are not judged.
type MemoryPart int

// The last two parts are the agent's own gauges, and the others are the kernel's figures.
const (
	AnonymousMemory MemoryPart = iota
	FileMemory
	SharedMemory
	SwappedMemory
	// MemoryFiles, KernelMemory, NodeCaches and Scratch are described at record.Holding.
	MemoryFiles
	KernelMemory
	NodeCaches
	Scratch
	// WorkingSet is from cgroup rows, for the records that have no holding rows.
	WorkingSet
	GoHeap
	GoRuntime
	memoryParts
)

// Agent is what the record says of one agent.
type Agent struct {
	Subject
	described record.Agent
	status    AgentStatus
	processes []*Process
	// hasRoot is cleared by a restart, and set by the next process.
	hasRoot  bool
	parts    [memoryParts]*Samples
	held     held
	programs []*Program
	activity activity
	ways     []record.Way

	// These are entries of the Subject's map, kept at hand because every tick adds to them.
	memory, descriptors, threads, children *Samples
	// gauges are the entries that gauge rows feed.
	gauges map[catalog.MetricName]*Samples
	// gaugeErrors has the latest failure to read each gauge.
	gaugeErrors map[catalog.MetricName]string

	scrapes *counter
	// counted are the counters that count rows feed.
	counted map[catalog.TriggerName]*counter
	// betweenLivesUntil is when what its last life left running is sampled again, unless it is back before.
	betweenLivesUntil record.Millis
	// sampled is set once it has been in a tick since the run started or was resumed.
	sampled bool
}

// AgentStatus sums up an agent's run so far.
type AgentStatus struct {
	// Ticks counts the ticks that saw it, and StoppedTicks those in which a signal had stopped all of it.
	Ticks, StoppedTicks int
	// FirstTick and LastTick are the times of those ticks.
	FirstTick, LastTick record.Millis
	// CPUMillis is the processor time that it used during the run.
	CPUMillis int64
	// Zombies counts its unreaped processes at the last tick.
	Zombies int
	// Relaunches counts the times that it ended and came back.
	Relaunches int
	// Scrapes counts those that it answered.
	Scrapes int
	// CgroupLimit is in bytes. Zero is none.
	CgroupLimit int64
	// Blind says why it cannot see the workers, and is empty if it can.
	Blind string
	// ReadError is the latest failure to read anything but a gauge, and is empty if there was none.
	ReadError string
	// Unseen says why some of its processes were not sampled, and is empty if all were.
	Unseen    string
	Heap      HeapGauge
	Held      HeldStatus
	Wrapped   WrappedStatus
	Recycling Recycling
}

// HeapGauge is what a Go agent's heap gauge has shown since the run started or was resumed.
type HeapGauge struct {
	// First and Latest are in bytes, and zero if it has no such gauge.
	First, Latest int64
	// Fell is set once the gauge has gone down, which shows that garbage was collected.
	Fell bool
}

// agents has every agent of the header, in order.
type agents struct {
	all       []*Agent
	processes map[int]*Process // by the record's ID
}

func newAgents(options Options, triggers *triggers) agents {
	header := options.Header
	metrics := agentMetrics(header.Gauges)
	most := samplesPerSeries(len(header.Agents))
	created := agents{processes: map[int]*Process{}}
	for _, described := range header.Agents {
		agent := newAgent(described, newSubject(metrics, most, options.AllSamples))
		agent.held.lagKiB = header.RSSStep * int64(max(1, header.Node.CPUs)) / catalog.KiB
		for _, metric := range []catalog.MetricName{record.HeldMemory, catalog.Files} {
			agent.samples[metric] = newSamples(most, options.AllSamples)
		}
		agent.held.samples = agent.samples[record.HeldMemory]
		agent.scrapes = triggers.newCounter(catalog.Scrape)
		agent.counters = append(triggers.shared(), agent.scrapes)
		created.all = append(created.all, agent)
	}
	return created
}

func newAgent(described record.Agent, subject Subject) *Agent {
	subject.recycled = described.AllowRestarts
	agent := &Agent{
		Subject:     subject,
		described:   described,
		activity:    newActivity(),
		memory:      subject.samples[catalog.Memory],
		descriptors: subject.samples[catalog.Descriptors],
		threads:     subject.samples[catalog.Threads],
		children:    subject.samples[catalog.Children],
		gauges:      map[catalog.MetricName]*Samples{},
		gaugeErrors: map[catalog.MetricName]string{},
		counted:     map[catalog.TriggerName]*counter{},
	}
	for _, metric := range subject.metrics {
		if !hasOwnRows(metric) {
			agent.gauges[metric.Name] = subject.samples[metric.Name]
		}
	}
	for part := range agent.parts {
		agent.parts[part] = newSamples(coarseSamples, false)
	}
	return agent
}

// hasOwnRows reports whether every run records the metric, in rows other than gauges.
func hasOwnRows(metric catalog.Metric) bool {
	return metric.Source == catalog.FromTicks || metric.Source == catalog.FromScrapes
}

// agentMetrics gives the metrics that a run with these gauges has of each agent:
// those of the catalog in its order, and then those that only a later gpusoak knows.
func agentMetrics(gauges []catalog.MetricName) []catalog.Metric {
	var metrics []catalog.Metric
	for _, metric := range catalog.Metrics {
		if hasOwnRows(metric) || slices.Contains(gauges, metric.Name) {
			metrics = append(metrics, metric)
		}
	}
	for _, name := range gauges {
		if !slices.ContainsFunc(metrics, func(metric catalog.Metric) bool { return metric.Name == name }) {
			metrics = append(metrics, name.Describe())
		}
	}
	return metrics
}

// Agents gives every agent, in the header's order.
func (r *Run) Agents() []*Agent { return slices.Clone(r.agents.all) }

// Agent gives the agent that a row names by index. It is nil for an index that only damage can explain.
func (r *Run) Agent(index int) *Agent { return r.agents.at(index) }

// AgentNamed gives the agent that an event names, or nil.
func (r *Run) AgentNamed(name string) *Agent {
	for _, agent := range r.agents.all {
		if agent.described.Name == name {
			return agent
		}
	}
	return nil
}

// Name is the agent's name in findings.
func (a *Agent) Name() string { return a.described.Name }

// Described is the agent's entry in the header.
func (a *Agent) Described() record.Agent { return a.described }

// Enclosure is the word for what it may have to itself: a container, or a cgroup.
func (a *Agent) Enclosure() string {
	if a.described.InCgroup {
		return "cgroup"
	}
	return "container"
}

// Status sums up its run so far.
func (a *Agent) Status() AgentStatus { return a.status }

// Part gives the readings of a part of its memory, in bytes.
func (a *Agent) Part(part MemoryPart) *Samples { return a.parts[part] }

// Processes yields a copy of each process that it has now.
func (a *Agent) Processes() iter.Seq[Process] {
	return func(yield func(Process) bool) {
		for _, process := range a.processes {
			if !yield(*process) {
				return
			}
		}
	}
}

func (all *agents) at(index int) *Agent {
	if index < 0 || index >= len(all.all) {
		return nil
	}
	return all.all[index]
}

// resume forgets the processes, which all ended with the earlier part of the run.
func (all *agents) resume(now record.Millis) {
	clear(all.processes)
	for _, agent := range all.all {
		agent.flushHeld(0)
		agent.held.latest = nil
		agent.processes = nil
		agent.hasRoot = false
		agent.status.Heap = HeapGauge{}
		agent.sampled = false
		agent.betweenLivesUntil = 0
		agent.activity.resume(now)
	}
}

func (r *Run) addCgroup(cgroup *record.Cgroup) {
	if agent := r.Agent(cgroup.Agent); agent != nil {
		agent.status.CgroupLimit = cgroup.Limit
		agent.addOldCgroup(r.Now(), cgroup)
	}
}

// addGauge drops a gauge that the header does not list.
func (r *Run) addGauge(gauge *record.Gauge) {
	agent := r.Agent(gauge.Agent)
	if agent == nil {
		return
	}
	if samples := agent.gauges[gauge.Metric]; samples != nil {
		samples.add(r.Now().Hours(), gauge.Value)
	}
}

// addScrape takes a scrape that was answered.
func (a *Agent) addScrape(now record.Millis, scrape *record.Scrape) {
	a.status.Scrapes++
	a.scrapes.add(now, 1)
	if scrape.Series != record.Unknown {
		a.samples[catalog.SeriesCount].add(now.Hours(), float64(scrape.Series))
	}
	if scrape.Heap > 0 {
		a.parts[GoHeap].add(now.Hours(), float64(scrape.Heap))
		a.status.Heap.add(scrape.Heap)
	}
	if scrape.Runtime > 0 {
		a.parts[GoRuntime].add(now.Hours(), float64(scrape.Runtime))
	}
}

func (g *HeapGauge) add(bytes int64) {
	if g.First == 0 {
		g.First = bytes
	}
	if bytes < g.Latest {
		g.Fell = true
	}
	g.Latest = bytes
}

func (a *Agent) addEvent(now record.Millis, event *record.Event) {
	if a.described.AllowRestarts {
		a.addRecyclingEvent(now, event)
	}
	switch event.Kind {
	case record.AgentRestarted:
		a.status.Relaunches++
		a.hasRoot = false
		a.betweenLivesUntil = 0
		a.restart(now)
	case record.AgentBlind:
		a.status.Blind = event.Text
	case record.TreeUnseen:
		a.status.Unseen = event.Text
	case record.ReadFailed:
		a.addReadFailure(event)
	}
}

// oldUnseenTree is how records from before record.TreeUnseen say that a process could not be opened.
const oldUnseenTree = "a process of its tree could not be read: open "

func (a *Agent) addReadFailure(event *record.Event) {
	switch {
	case strings.HasPrefix(event.Text, oldUnseenTree):
		a.status.Unseen = event.Text
	case event.Metric == "":
		a.status.ReadError = event.Text
	case event.Metric == record.HeldMemory:
		a.status.Held.ReadError = cmp.Or(a.status.Held.ReadError, event.Text)
	case a.gauges[event.Metric] != nil:
		a.gaugeErrors[event.Metric] = event.Text
	}
}

// WhyMissing gives the failed reading that cost a metric some of its samples. It is empty if none did.
func (a *Agent) WhyMissing(metric catalog.MetricName) string {
	// Gauges are not read at every tick, so their count of samples tells nothing.
	if a.gauges[metric] != nil {
		return a.gaugeErrors[metric]
	}
	if a.Samples(metric).Count() < a.status.Ticks {
		return a.status.ReadError
	}
	return ""
}

// restart begins a new life, unless the agent has not been sampled since the last one began.
func (a *Agent) restart(now record.Millis) {
	if len(a.restarts) == 0 || a.restarts[len(a.restarts)-1] < a.status.LastTick.Hours() {
		a.restarts = append(a.restarts, now.Hours())
	} else if a.recycled {
		// The detector tells a sample's age by the restart before it.
		a.restarts[len(a.restarts)-1] = max(a.restarts[len(a.restarts)-1], now.Hours())
	}
}
