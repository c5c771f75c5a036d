package state

import (
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/series"
)

// triggers counts the events that can drive a leak.
type triggers struct {
	// counters only grows, so that a counter keeps its place in every snapshot.
	counters []*counter
	// load and processes are the same for every subject.
	load, processes *counter
	// scrapes counts those that were answered, over all agents.
	scrapes int
	actions []Action
}

// counter is the running total of one trigger's events.
type counter struct {
	trigger catalog.TriggerName
	place   int // in a snapshot
	total   float64
	// history has the total at each hour, for charts.
	history series.Buffer
}

// snapshot has every counter's total at one moment. A long run has one for each
// of thousands of rests, so it is a slice and not a map for each agent.
type snapshot []float64

func newTriggers() triggers {
	var t triggers
	t.load = t.newCounter(catalog.Load)
	t.processes = t.newCounter(catalog.Process)
	return t
}

func (t *triggers) newCounter(trigger catalog.TriggerName) *counter {
	c := &counter{trigger: trigger, place: len(t.counters), history: series.Buffer{Most: coarseSamples}}
	t.counters = append(t.counters, c)
	return c
}

// shared gives the counters that apply to every subject.
func (t *triggers) shared() []*counter { return []*counter{t.load, t.processes} }

func (t *triggers) snapshot() snapshot {
	totals := make(snapshot, len(t.counters))
	for i, c := range t.counters {
		totals[i] = c.total
	}
	return totals
}

// totals sums some counters by trigger. One that is newer than the snapshot was zero then.
func (s snapshot) totals(counters []*counter) map[catalog.TriggerName]float64 {
	totals := map[catalog.TriggerName]float64{}
	for _, c := range counters {
		var total float64
		if c.place < len(s) {
			total = s[c.place]
		}
		totals[c.trigger] += total
	}
	return totals
}

func (c *counter) add(now record.Millis, events float64) {
	c.total += events
	c.history.Add(now.Hours(), c.total)
}

// Scrapes counts the scrapes that were answered, over all agents.
func (r *Run) Scrapes() int { return r.triggers.scrapes }

func (r *Run) addGPUProcess() {
	r.triggers.processes.add(r.Now(), 1)
	if r.UnderLoad() {
		r.timeline.latestPhase().Processes++
	}
}

// addBusyTime keeps no history, because a chart has no axis for a timed trigger.
func (r *Run) addBusyTime(seconds float64) { r.triggers.load.total += seconds }

// addJobLoad counts a job's load by what the host's NVML saw, because a job,
// unlike a worker, does not report what it does.
func (r *Run) addJobLoad(poll *Poll) {
	stage := &r.timeline.stage
	if !stage.Job {
		return
	}
	for range poll.newTenants {
		r.addGPUProcess()
	}
	onlyTheJob := stage.Workers == 0 && !stage.Churn
	if onlyTheJob && poll.Rates.Error == "" {
		r.addBusyTime(poll.sincePrevious.Seconds() * float64(min(poll.Busy, 100)) / 100)
	}
}

func (r *Run) addScrape(scrape *record.Scrape) {
	if scrape.Error != "" {
		return
	}
	r.triggers.scrapes++
	if r.UnderLoad() {
		r.timeline.latestPhase().Scrapes++
	}
	if agent := r.Agent(scrape.Agent); agent != nil {
		agent.addScrape(r.Now(), scrape)
	}
}

func (r *Run) addCount(count *record.Count) {
	agent := r.Agent(count.Agent)
	// Time is the run's own clock, and a running total never falls.
	if agent == nil || count.Trigger == catalog.Time || count.Events < 0 {
		return
	}
	counted := agent.counted[count.Trigger]
	if counted == nil {
		counted = r.triggers.newCounter(count.Trigger)
		agent.counted[count.Trigger] = counted
		agent.counters = append(agent.counters, counted)
	}
	counted.add(r.Now(), count.Events)
}

// Untried gives the catalog's triggers that had no event for a subject after the warm-up.
func (r *Run) Untried(subject *Subject) []catalog.Trigger {
	before := r.timeline.warmUpTotals.totals(subject.counters)
	after := r.triggers.snapshot().totals(subject.counters)
	var untried []catalog.Trigger
	for _, trigger := range catalog.Triggers {
		if trigger.Name != catalog.Time && after[trigger.Name] <= before[trigger.Name] {
			untried = append(untried, trigger)
		}
	}
	return untried
}

// EventsBefore gives how many events of a trigger the subject had been through
// before each of the hours. It is nil for a trigger whose events are seconds.
func (s *Subject) EventsBefore(trigger catalog.TriggerName, hours []float64) []float64 {
	if trigger.Describe().Timed {
		return nil
	}
	events := make([]float64, len(hours))
	for _, c := range s.counters {
		if c.trigger != trigger {
			continue
		}
		times, totals := since(c.history, 0)
		for i, hour := range hours {
			earlier, _ := slices.BinarySearch(times, hour)
			if earlier > 0 {
				events[i] += totals[earlier-1]
			}
		}
	}
	return events
}
