package run

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

// cpuWindow is how long CPU time is averaged over, as its clock moves in steps of 10 ms.
const cpuWindow = 5 * time.Second

// Reading is the latest value of one metric of an agent, in the metric's unit.
type Reading struct {
	Agent  string
	Metric catalog.Metric
	Value  float64
}

// readings passes rows on to the record, and keeps the latest of each agent's metrics for those who follow the run.
type readings struct {
	recorder
	header *record.Header

	mu        sync.Mutex
	agents    map[int]*agentReadings  // by index in the header
	processes map[int]*readProcess    // by the record's ID
	polls     map[string]*record.Poll // the host's latest, by GPU
	ticked    bool
	// windowStart is when the agents' cpuMillis began to count, and hasWindow is set once a whole window has passed.
	windowStart time.Time
	hasWindow   bool
}

type agentReadings struct {
	// latest has the metrics that one row gives whole.
	latest    map[catalog.MetricName]float64
	cpuMillis int64
	// sites has the live bytes at each site, by the number of the heap.
	sites   map[int]map[int64]int64
	usedGPU bool
}

type readProcess struct {
	agent   int
	pid     uint32
	reading record.Reading
}

func newReadings(to recorder, header *record.Header) *readings {
	return &readings{
		recorder:  to,
		header:    header,
		agents:    map[int]*agentReadings{},
		processes: map[int]*readProcess{},
		polls:     map[string]*record.Poll{},
	}
}

func (r *readings) of(index int) *agentReadings {
	if r.agents[index] == nil {
		r.agents[index] = &agentReadings{latest: map[catalog.MetricName]float64{}, sites: map[int]map[int64]int64{}}
	}
	return r.agents[index]
}

// Append may be called from any goroutine.
func (r *readings) Append(row record.Row) {
	r.recorder.Append(row)
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case row.Process != nil && r.processes[row.Process.ID] == nil:
		r.processes[row.Process.ID] = &readProcess{agent: row.Process.Agent, pid: uint32(row.Process.PID)}
	case row.Tick != nil:
		r.addTick(row.Tick)
	case row.Gauge != nil:
		r.of(row.Gauge.Agent).latest[row.Gauge.Metric] = row.Gauge.Value
	case row.Scrape != nil:
		r.of(row.Scrape.Agent).addScrape(row.Scrape)
	case row.Holding != nil:
		latest := r.of(row.Holding.Agent).latest
		latest[catalog.Files] = float64(record.Sum(row.Holding.DiskFiles))
		if container := row.Holding.Container; container != nil {
			latest[catalog.WorkingSet] = float64(container.WorkingSet)
		}
	case row.Heap != nil:
		r.of(row.Heap.Agent).addHeap(row.Heap)
	case row.Poll != nil && row.Poll.Vantage == record.Host:
		r.polls[row.Poll.GPU] = row.Poll
	}
}

func (r *readings) addTick(tick *record.Tick) {
	for _, id := range tick.Gone {
		delete(r.processes, id)
	}
	for _, reading := range tick.Changed {
		p := r.processes[int(reading[record.ProcessID])]
		if p == nil {
			continue
		}
		// What an agent had used by the first tick was used before the run.
		if before := p.reading[record.CPUMillis]; r.ticked && before != record.Unknown {
			r.of(p.agent).cpuMillis += max(0, reading[record.CPUMillis]-before)
		}
		p.reading = reading
	}
	if !r.ticked {
		r.ticked = true
		r.windowStart = time.Now()
	}
	// The first window is given as it fills.
	elapsed := time.Since(r.windowStart)
	isOver := elapsed >= cpuWindow
	if !isOver && (r.hasWindow || elapsed < time.Second/2) {
		return
	}
	for index := range r.header.Agents {
		a := r.of(index)
		a.latest[catalog.CPU] = 100 * float64(a.cpuMillis) / float64(elapsed.Milliseconds())
		if isOver {
			a.cpuMillis = 0
		}
	}
	if isOver {
		r.windowStart = time.Now()
		r.hasWindow = true
	}
}

func (a *agentReadings) addScrape(scrape *record.Scrape) {
	if scrape.Error != "" {
		delete(a.latest, catalog.ScrapeLatency)
		delete(a.latest, catalog.SeriesCount)
		return
	}
	a.latest[catalog.ScrapeLatency] = scrape.Took.Seconds()
	if scrape.Series != record.Unknown {
		a.latest[catalog.SeriesCount] = float64(scrape.Series)
	}
}

func (a *agentReadings) addHeap(heap *record.Heap) {
	if a.sites[heap.Number] == nil {
		a.sites[heap.Number] = map[int64]int64{}
	}
	sites := a.sites[heap.Number]
	for _, live := range heap.Changed {
		a.latest[catalog.Heap] += float64(live[record.LiveBytes] - sites[live[record.SiteID]])
		sites[live[record.SiteID]] = live[record.LiveBytes]
	}
	if heap.Ended {
		for _, bytes := range sites {
			a.latest[catalog.Heap] -= float64(bytes)
		}
		delete(a.sites, heap.Number)
	}
}

// current gives the metrics of an agent that is running, in the catalog's order. One that was not read is left out.
func (r *readings) current(agent string) (all []Reading) {
	r.mu.Lock()
	defer r.mu.Unlock()
	index := slices.IndexFunc(r.header.Agents, func(described record.Agent) bool { return described.Name == agent })
	var tree []*readProcess
	for _, p := range r.processes {
		if p.agent == index && p.reading[record.ProcessID] != 0 {
			tree = append(tree, p)
		}
	}
	if len(tree) == 0 {
		return nil
	}
	a := r.of(index)
	values := maps.Clone(a.latest)
	addTreeSums(values, tree)
	bytes, known := r.gpuMemoryOf(tree)
	a.usedGPU = a.usedGPU || bytes > 0
	if known && a.usedGPU {
		values[catalog.GPUMemory] = float64(bytes)
	}
	for _, metric := range catalog.Metrics {
		if value, has := values[metric.Name]; has {
			all = append(all, Reading{Agent: agent, Metric: metric, Value: value})
		}
	}
	return all
}

// addTreeSums adds the metrics that are summed from ticks.
func addTreeSums(values map[catalog.MetricName]float64, tree []*readProcess) {
	var sum record.Reading
	for _, p := range tree {
		for place, value := range p.reading {
			sum[place] += max(0, value)
		}
	}
	add := func(metric catalog.MetricName, place int, value int64) {
		if !slices.ContainsFunc(tree, func(p *readProcess) bool { return p.reading[place] == record.Unknown }) {
			values[metric] = float64(value)
		}
	}
	add(catalog.Memory, record.RSS, (sum[record.RSS]+sum[record.Swap])*catalog.KiB)
	add(catalog.Descriptors, record.Descriptors, sum[record.Descriptors])
	add(catalog.Threads, record.Threads, sum[record.Threads])
	add(catalog.Children, record.ProcessID, int64(len(tree)-1))
}

// gpuMemoryOf sums a tree's memory on all GPUs.
func (r *readings) gpuMemoryOf(tree []*readProcess) (total uint64, known bool) {
	for _, poll := range r.polls {
		if poll.List.Error != "" {
			return 0, false
		}
		// A process that both computes and draws is in two lists.
		listed := slices.Concat(poll.Processes, poll.Graphics, poll.MPS)
		for _, p := range tree {
			at := slices.IndexFunc(listed, func(entry record.Listed) bool { return entry.PID == p.pid })
			switch {
			case at < 0:
			case listed[at].Bytes == record.Unavailable || listed[at].Bytes == 0:
				return 0, false
			default:
				total += listed[at].Bytes
			}
		}
	}
	return total, true
}
