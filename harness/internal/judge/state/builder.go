package state

import (
	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

// Builder feeds a record's rows to a Run.
type Builder struct {
	run *Run
}

// NewBuilder starts a run that has had no rows.
func NewBuilder(options Options) *Builder {
	run := &Run{
		options:   options,
		triggers:  newTriggers(),
		coverage:  coverage{polls: map[string]Gaps{}},
		observers: map[string]*Observer{},
		workers:   newWorkers(),
		tenants:   newTenants(),
	}
	run.agents = newAgents(options, &run.triggers)
	return &Builder{run: run}
}

// Run gives the state, which changes with each call of Add.
func (b *Builder) Run() *Run { return b.run }

// Add takes in the next row. For a poll of NVML it gives the poll matched with
// the workers, and for any other row nil.
func (b *Builder) Add(row *record.Row) *Poll {
	r := b.run
	// Trying to stop an unkillable process takes long, and is no part of the run's length.
	if !row.Is(record.Unkillable) {
		r.timeline.now = row.T
	}
	switch {
	case row.Tick != nil:
		r.agents.addTick(row.T, row.Tick)
		r.coverage.ticks.add(row.T, r.options.Header.Sample)
	case row.Poll != nil:
		r.coverage.addPoll(row.T, row.Poll.Vantage, r.options.Header.Sample)
		poll := r.matchPoll(row.Poll)
		r.addJobLoad(poll)
		return poll
	case row.Process != nil:
		r.agents.addProcess(row.Process)
	case row.Scrape != nil:
		r.addScrape(row.Scrape)
	case row.Gauge != nil:
		r.addGauge(row.Gauge)
	case row.Count != nil:
		r.addCount(row.Count)
	case row.Action != nil:
		r.addAction(row.Action)
	case row.Cgroup != nil:
		r.addCgroup(row.Cgroup)
	case row.Holding != nil:
		r.addHolding(row.Holding)
	case row.Activity != nil:
		r.addActivity(row.Activity)
	case row.SpeedUp != nil:
		r.addSpeedUp(row.SpeedUp)
	case row.Heap != nil:
		r.addWay(row.Heap)
	case row.Observer != nil:
		r.addObserver(row.Observer)
	case row.Phase != nil:
		r.endStage()
		r.timeline.beginStage(*row.Phase)
		if row.Phase.Job {
			r.countAction(catalog.Job, 1, 0)
		}
	case row.Worker != nil:
		r.addWorkerStep(row.Worker)
	case row.Tenant != nil:
		r.addTenant(row.Tenant)
	case row.Event != nil:
		r.addEvent(row.T, row.Event)
	}
	return nil
}

// Close ends the last stage. If whole is false, the rest of the rows could not
// be read, and the run does not count as complete.
func (b *Builder) Close(whole bool) {
	b.run.abandoned = !whole
	b.run.endStage()
	b.run.agents.close()
}

func (r *Run) addEvent(at record.Millis, event *record.Event) {
	r.events.add(r.Now(), *event)
	switch event.Kind {
	case record.Resumed:
		r.endStage()
		r.timeline.resume(event.Away)
		r.coverage.resume()
		r.agents.resume(at)
		r.workers.resume(at)
		r.tenants.resume()
	case record.Damage:
		r.coverage.damaged = true
		// The lost rows may have told of these workers' ends, or of their PIDs' reuse.
		r.workers.forgetAll()
	default:
		if agent := r.AgentNamed(event.Subject); agent != nil {
			agent.addEvent(at, event)
		}
	}
}
