package state

import (
	"cmp"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

const (
	// mostTotals is more than NVML has functions.
	mostTotals = 1000
	// fewestPolls is how often a function must be called to be taken for part of a poll.
	fewestPolls = 3
	// A function that is called one rareParts as often as the usual one is no part of every poll.
	rareParts = 4
)

// activity is what a traced or sped-up agent has done.
type activity struct {
	calls, firstGPU, work tally
	// usual is its pace at its own speed, by the names of firstGPU and work.
	usual map[string]float64
	// fastSince is zero unless its clock runs fast now. FastBefore is for how long it did before a resumption.
	fastSince, fastBefore record.Millis
}

// tally follows running totals, which begin again when a run is resumed.
type tally map[string]*tallied

type tallied struct {
	latest int64
	// all is over the whole run, judged after the warm-up, and fast while the clock ran fast.
	all, judged, fast float64
}

func (t tally) add(totals []record.Share, judged, fast bool) {
	for _, total := range totals {
		if t[total.Name] == nil && len(t) < mostTotals {
			t[total.Name] = &tallied{}
		}
		sums := t[total.Name]
		if sums == nil {
			continue
		}
		rise := max(0, float64(total.Amount)-float64(sums.latest))
		sums.latest = total.Amount
		sums.all += rise
		if judged {
			sums.judged += rise
		}
		if fast {
			sums.fast += rise
		}
	}
}

func (t tally) of(name string) tallied {
	if sums := t[name]; sums != nil {
		return *sums
	}
	return tallied{}
}

func newActivity() activity {
	return activity{calls: tally{}, firstGPU: tally{}, work: tally{}, usual: map[string]float64{}}
}

// Judging reports whether an agent is past its warm-up and, if it is to be sped up, has been.
func (r *Run) Judging(agent *Agent) bool {
	awaitsSpeed := agent.described.Speed > 1 && agent.activity.fastSince == 0
	return r.PhasesBegun() && !r.Stage().Warmup && !awaitsSpeed
}

func (r *Run) addActivity(row *record.Activity) {
	agent := r.Agent(row.Agent)
	if agent == nil {
		return
	}
	a := &agent.activity
	a.calls.add(row.Calls, r.Judging(agent), a.fastSince > 0)
	a.firstGPU.add(row.FirstGPU, r.Judging(agent), a.fastSince > 0)
	a.work.add(row.Work, r.Judging(agent), a.fastSince > 0)
}

func (r *Run) addSpeedUp(row *record.SpeedUp) {
	agent := r.Agent(row.Agent)
	if agent == nil {
		return
	}
	agent.activity.fastSince = max(1, r.Now())
	agent.spedUp = cmp.Or(agent.spedUp, r.Now().Hours())
	for _, pace := range row.Usual[:min(len(row.Usual), mostTotals)] {
		agent.activity.usual[pace.Name] = pace.PerSecond
	}
}

func (r *Run) addWay(row *record.Heap) {
	agent := r.Agent(row.Agent)
	isKnown := row.Way == record.Native || row.Way == record.Python || row.Way == record.Go
	if agent != nil && isKnown && !slices.Contains(agent.ways, row.Way) {
		agent.ways = append(agent.ways, row.Way)
	}
}

// Ways gives those in which the agent's allocations were traced.
func (a *Agent) Ways() []record.Way { return slices.Sorted(slices.Values(a.ways)) }

func (a *activity) resume(now record.Millis) {
	a.fastBefore = a.fastTime(now)
	a.fastSince = 0
	for _, totals := range []tally{a.calls, a.firstGPU, a.work} {
		for _, sums := range totals {
			sums.latest = 0
		}
	}
}

func (a *activity) fastTime(now record.Millis) record.Millis {
	if a.fastSince == 0 {
		return a.fastBefore
	}
	return a.fastBefore + now - a.fastSince
}

// pollingCalls names the NVML functions that the agent calls in each poll, the least frequent first.
func (a *activity) pollingCalls() []string {
	var names []string
	for name, sums := range a.firstGPU {
		if sums.judged >= fewestPolls {
			names = append(names, name)
		}
	}
	if names == nil {
		return nil
	}
	slices.SortFunc(names, func(x, y string) int {
		return cmp.Or(cmp.Compare(a.firstGPU[x].judged, a.firstGPU[y].judged), cmp.Compare(x, y))
	})
	usual := a.firstGPU[names[len(names)/2]].judged
	return slices.DeleteFunc(names, func(name string) bool { return rareParts*a.firstGPU[name].judged < usual })
}

// PollCall names the NVML function whose calls for one GPU count the agent's polls, and is empty if it makes none.
// It is the one of middling frequency, as some are called twice in a poll and some only in a few.
func (a *Agent) PollCall() string {
	names := a.activity.pollingCalls()
	if names == nil {
		return ""
	}
	// A sped-up agent's polls are those that its speed is measured by.
	isUnpaced := func(name string) bool { return a.activity.usual[name] <= 0 }
	if paced := slices.DeleteFunc(slices.Clone(names), isUnpaced); len(paced) > 0 {
		names = paced
	}
	return names[(len(names)-1)/2]
}

// Polls counts those after the warm-up.
func (a *Agent) Polls() float64 { return a.activity.firstGPU.of(a.PollCall()).judged }

// Allocations counts, roughly, those that were traced natively or in Go.
func (a *Agent) Allocations() float64 {
	return a.activity.work.of(record.Allocations).all + a.activity.work.of(record.UnpacedAllocations).all
}

// Calls gives how often each NVML function has been called so far: in all, and for one GPU.
func (a *Agent) Calls() (all, firstGPU map[string]float64) {
	all = make(map[string]float64, len(a.activity.calls))
	firstGPU = make(map[string]float64, len(all))
	for name := range a.activity.calls {
		all[name] = a.activity.calls[name].all
		firstGPU[name] = a.activity.firstGPU.of(name).all
	}
	return all, firstGPU
}

// Totals gives the events of each trigger that a subject has been through so far.
func (s *Subject) Totals() map[catalog.TriggerName]float64 {
	totals := map[catalog.TriggerName]float64{}
	for _, c := range s.counters {
		totals[c.trigger] += c.total
	}
	return totals
}
