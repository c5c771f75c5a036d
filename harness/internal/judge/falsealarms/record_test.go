package falsealarms

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/checks"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

const (
	second = record.Millis(1000)
	gpu    = "GPU-0"

	agentPID   = 900
	workerPIDs = 10_000
	// churnWorkers and stormRate are agent-leak's.
	churnWorkers = 10
	stormRate    = 20

	mappings catalog.MetricName = "mappings"
)

// agent is the behaviour of one healthy program.
type agent struct {
	memory, descriptors, threads, mappings, series figure
	cpu, latency                                   figure
	// helpers is the number of short-lived children, and gpuMemory is nil for a program that has none.
	helpers, gpuMemory figure
	// seriesEach is how many series it has for each GPU process, for as long as that lives.
	seriesEach float64
}

func (d dice) agent() agent {
	a := agent{
		memory:      d.heldMemory(),
		descriptors: d.count(1),
		threads:     d.count(1),
		mappings:    d.count(8),
		series:      sum(constant(d.scale(10, 2000)), d.sometimes(0.5, d.warmUp(d.scale(1, 200)))),
		helpers:     d.sometimes(0.2, d.spikes(2)),
		seriesEach:  float64(d.IntN(10)),
	}
	percent := d.scale(0.1, 40)
	byLoad := d.scale(0.1, 3)
	cpuWork := d.work()
	a.cpu = func(m moment) float64 { return percent * (1 + byLoad*m.busy()) * cpuWork(m) }
	seconds := d.scale(0.001, 0.2)
	scrapeWork := d.work()
	a.latency = func(m moment) float64 { return seconds * (1 + byLoad*m.busy()) * scrapeWork(m) }
	if d.chance(0.25) {
		a.gpuMemory = d.cachingAllocator()
	}
	return a
}

// recorder writes the rows of a run of one agent.
type recorder struct {
	dice
	agent
	header record.Header
	rows   []record.Row
	now    record.Millis
	moment moment
	// leak is added to the agent's memory each second, in bytes.
	leak float64

	observer  figure
	cpuMillis float64
	lastID    int
	children  []int
	workers   []worker
	// shown has the PIDs that were on the agent's page.
	shown []uint32
}

type worker struct {
	record.Worker
	ready record.Millis
}

// newRecorder draws run i of a seed, which lasts from 40 s to 10 minutes.
func newRecorder(seed uint64, i int) *recorder {
	d := dice{rand.New(rand.NewPCG(seed, uint64(i)))}
	r := &recorder{dice: d, agent: d.agent(), observer: d.libraryMemory(), lastID: 1}
	r.header = record.Header{
		Version:  record.Version,
		Planned:  record.Millis(d.scale(40, 600)) * second,
		Grace:    10 * second,
		Agents:   []record.Agent{{Name: "agent", Scrape: "http://127.0.0.1:8000/metrics"}},
		Vantages: []string{record.Host},
		Gauges:   []catalog.MetricName{mappings},
		Checks:   []string{catalog.LeakCheck, catalog.AgentAliveCheck, catalog.RunValidCheck},
		Node:     result.Node{Driver: "580.178.04", GPUs: []result.GPU{{UUID: gpu}}},
	}
	r.add(record.Row{Process: &record.Process{ID: 1, PID: agentPID, Command: "agent"}})
	return r
}

func (r *recorder) input() checks.Input {
	return checks.Input{Header: r.header, End: &record.End{At: r.now}, Rows: slices.Values(r.rows)}
}

// watch is as gpusoak watch: one phase with no load.
func (r *recorder) watch() checks.Input {
	r.header.Sample = second
	if r.header.Planned < 120*second {
		r.header.Sample = []record.Millis{200, 500, second}[r.IntN(3)]
	}
	r.stage(record.Phase{Stage: record.Active, Name: "watch"}, r.header.Planned)
	return r.input()
}

// soak is as the scenario agent-leak, fitted to the run's length.
func (r *recorder) soak() checks.Input {
	const (
		repeats = 5
		rests   = 1 + 4*repeats
		// The scenario's own lengths, in seconds.
		restLength   = 4
		activeLength = 30 + 80*repeats
	)
	rest := max(second, r.header.Planned*restLength/(activeLength+rests*restLength))
	r.header.Sample = min(rest/4, second)
	phase := func(p record.Phase, seconds record.Millis) {
		p.Stage = record.Active
		if p.Repeat <= 1 {
			r.moment.uses++
		}
		r.stage(p, (r.header.Planned-rests*rest)*seconds/activeLength)
		after := record.Phase{Stage: record.Rest, Index: p.Index, Name: p.Name, Repeat: p.Repeat, Warmup: p.Warmup}
		r.stage(after, rest)
	}
	phase(record.Phase{Name: "warm-up", Warmup: true, Workers: 2, Churn: true, ScrapeRate: stormRate}, 30)
	for repeat := 1; repeat <= repeats; repeat++ {
		phase(record.Phase{Index: 1, Name: "idle", Repeat: repeat}, 10)
		phase(record.Phase{Index: 2, Name: "load", Repeat: repeat, Workers: 2}, 10)
		phase(record.Phase{Index: 3, Name: "churn", Repeat: repeat, Churn: true}, 50)
		phase(record.Phase{Index: 4, Name: "scrape", Repeat: repeat, ScrapeRate: stormRate}, 10)
	}
	return r.input()
}

func (r *recorder) add(row record.Row) {
	row.T = r.now
	r.rows = append(r.rows, row)
}

func (r *recorder) stage(p record.Phase, length record.Millis) {
	r.add(record.Row{Phase: &p})
	for range p.Workers {
		r.startWorker(record.Worker{Bytes: 256 * mib, Duty: 30})
	}
	for end := r.now + length; r.now < end; {
		r.now += r.header.Sample
		if p.Churn {
			r.churn()
		}
		r.moment.seconds = r.now.Seconds()
		r.moment.share = float64(r.now) / float64(r.header.Planned)
		r.moment.step = r.header.Sample.Seconds()
		r.moment.workers = float64(len(r.workers))
		r.moment.scrapes = max(p.ScrapeRate, 1)
		r.tick()
		r.poll()
		for range int(math.Ceil(r.moment.scrapes * r.moment.step)) {
			r.scrape()
		}
	}
	r.endWorkers(func(worker) bool { return true })
}

func (r *recorder) startWorker(w record.Worker) {
	r.lastID++
	w.ID = r.lastID
	w.State = record.Started
	w.PID = workerPIDs + w.ID
	w.ContainerPID = w.PID
	w.GPU = gpu
	r.add(record.Row{Worker: &w})
	r.add(record.Row{Worker: &record.Worker{ID: w.ID, State: record.Ready}})
	r.workers = append(r.workers, worker{Worker: w, ready: r.now})
}

func (r *recorder) endWorkers(due func(worker) bool) {
	r.workers = slices.DeleteFunc(r.workers, func(w worker) bool {
		if !due(w) {
			return false
		}
		lived := r.now - w.ready
		spun := lived * record.Millis(w.Duty) / 100
		for _, state := range []record.WorkerState{record.Stopping, record.Ended} {
			r.add(record.Row{Worker: &record.Worker{ID: w.ID, State: state, Elapsed: lived, Spun: spun, Waited: spun}})
		}
		return true
	})
}

// churn starts about four workers a second, as a real GPU does.
func (r *recorder) churn() {
	const lifetime, pause = 1500, 250
	r.endWorkers(func(w worker) bool { return w.Churn && r.now-w.ready >= lifetime })
	for range max(r.header.Sample/pause, 1) {
		r.startWorker(record.Worker{Bytes: 4 * mib, Duty: 5, Churn: true})
	}
}

func (r *recorder) tick() {
	const helperKiB, clockMillis = 2048, 10
	m := r.moment
	r.cpuMillis += 10 * r.cpu(m) * m.step
	resident := 4 * int64((r.memory(m)+r.leak*m.seconds)/(4*kib))
	tick := record.Tick{Gone: r.children, Changed: []record.Reading{{
		record.ProcessID:   1,
		record.RSS:         resident,
		record.Anonymous:   resident,
		record.Descriptors: int64(r.descriptors(m)),
		record.Threads:     int64(r.threads(m)),
		record.CPUMillis:   clockMillis * int64(r.cpuMillis/clockMillis),
	}}}
	r.children = nil
	for range int(r.helpers(m)) {
		r.lastID++
		r.children = append(r.children, r.lastID)
		r.add(record.Row{Process: &record.Process{ID: r.lastID, PID: workerPIDs + r.lastID, Command: "helper"}})
		tick.Changed = append(tick.Changed, record.Reading{
			record.ProcessID: int64(r.lastID), record.RSS: helperKiB, record.Anonymous: helperKiB,
			record.Descriptors: 3, record.Threads: 1,
		})
	}
	r.add(record.Row{Tick: &tick})
	r.add(record.Row{Gauge: &record.Gauge{Metric: mappings, Value: math.Floor(r.mappings(m))}})
}

func (r *recorder) poll() {
	p := record.Poll{Vantage: record.Host, GPU: gpu, From: r.now - 1, To: r.now, Xids: true}
	for _, w := range r.workers {
		p.Processes = append(p.Processes, record.Listed{PID: uint32(w.PID), Bytes: uint64(w.Bytes)})
		p.Busy = min(p.Busy+uint32(w.Duty), 100)
	}
	if r.gpuMemory != nil {
		p.Processes = append(p.Processes, record.Listed{PID: agentPID, Bytes: uint64(r.gpuMemory(r.moment))})
	}
	for _, listed := range p.Processes {
		p.Used += listed.Bytes
	}
	r.add(record.Row{Poll: &p})
	r.add(record.Row{Observer: &record.Observer{
		Vantage:     record.Host,
		Life:        1,
		Native:      4 * kib * int64(r.observer(r.moment)/(4*kib)),
		Descriptors: 21,
		Threads:     12 + int(r.moment.uses),
	}})
}

func (r *recorder) scrape() {
	var pids []uint32
	for _, w := range r.workers {
		pids = append(pids, uint32(w.PID))
	}
	families := record.Families{All: 10, Lasting: 10}
	page := record.Page{Families: families, GPU: families, Moved: len(pids) > 0 || len(r.shown) > 0}
	if r.seriesEach > 0 {
		page.PIDs = len(pids)
		page.PIDSeries = len(pids) * int(r.seriesEach)
		page.Came = without(pids, r.shown)
		page.Went = without(r.shown, pids)
	}
	r.shown = pids
	r.add(record.Row{Scrape: &record.Scrape{
		Took:   record.Millis(1000 * r.latency(r.moment)),
		Series: int(r.series(r.moment)) + page.PIDSeries,
		Page:   &page,
	}})
}

func without(pids, others []uint32) []uint32 {
	return slices.DeleteFunc(slices.Clone(pids), func(pid uint32) bool { return slices.Contains(others, pid) })
}
