package checks

import (
	"maps"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/series"
	"github.com/gpusoak/gpusoak/harness/result"
)

const (
	// mostEvents bounds a result; like events are counted as one.
	mostEvents = 200
	// mostTotals bounds the running totals that are kept for charts.
	mostTotals = 4096
)

// timeline is where the run is, and how much load it has had.
type timeline struct {
	now    record.Millis
	stage  record.Phase
	began  record.Millis // of the stage
	warmed record.Millis // when the last warm-up phase ended
	// underWay is set from a segment's first phase on.
	underWay bool
	// cold has an entry for each time that the run was resumed: from then until
	// its new agents had warmed up.
	cold []span
	away record.Millis // the gaps' length, which the run's clock leaves out

	phases []result.Phase
	rests  []rest
	events []result.Event

	readied    int     // workers that got their memory
	processes  float64 // those, and the GPU processes of jobs
	busy       float64 // seconds
	allScrapes int
	scrapes    map[int]float64 // by agent, those that were answered

	processTotals series.Buffer
	// warmUp is the load that had run when the warm-up ended.
	warmUp rest
}

// span is in hours.
type span struct{ from, to float64 }

// rest has each agent's own count of scrapes.
type rest struct {
	restTotals
	scrapes map[int]float64
}

func (t *timeline) loaded() bool {
	return t.stage.Stage == record.Active || t.stage.Stage == record.Uncapped
}

func (t *timeline) take(row *record.Row) {
	// Stopping an agent can take long, and is no part of the run's length.
	if row.Event == nil || row.Event.Kind != record.Unkillable {
		t.now = row.T
	}
	switch {
	case row.Phase != nil:
		t.close()
		t.stage, t.began, t.underWay = *row.Phase, row.T, true
		if t.loaded() {
			name := t.stage.Name
			if t.stage.Stage == record.Uncapped {
				name += " (uncapped)"
			}
			t.phases = append(t.phases, result.Phase{Name: name, Repeat: t.stage.Repeat, Warmup: t.stage.Warmup, From: t.now.Seconds()})
		}
	case row.Scrape != nil && row.Scrape.Error == "":
		if t.scrapes == nil {
			t.scrapes = map[int]float64{}
		}
		t.allScrapes++
		t.scrapes[row.Scrape.Agent]++
		if t.loaded() {
			t.phases[len(t.phases)-1].Scrapes++
		}
	case row.Is(record.Resumed):
		t.close()
		t.cold, t.away, t.underWay = append(t.cold, span{row.T.Hours(), row.T.Hours()}), t.away+row.Event.Away, false
		t.note(*row.Event)
	case row.Event != nil:
		t.note(*row.Event)
	}
}

func (t *timeline) addProcess() {
	t.processes++
	t.processTotals.Most = mostTotals
	t.processTotals.Add(t.now.Hours(), t.processes)
	if t.loaded() {
		t.phases[len(t.phases)-1].Processes++
	}
}

// takeJobLoad counts a job's load by what the host's NVML saw, as a job, unlike
// a worker, reports no truth.
func (t *timeline) takeJobLoad(poll *view) {
	if !t.stage.Job {
		return
	}
	for range poll.newcomers {
		t.addProcess()
	}
	if poll.Rates.Error == "" && t.stage.Workers == 0 && !t.stage.Churn {
		t.busy += poll.sincePrevious.Seconds() * float64(min(poll.Busy, 100)) / 100
	}
}

// close ends the stage at the time of the latest row.
func (t *timeline) close() {
	switch {
	case t.loaded():
		phase := &t.phases[len(t.phases)-1]
		phase.To = t.now.Seconds()
		if t.stage.Churn && phase.To > phase.From {
			phase.ChurnRate = float64(max(0, phase.Processes-t.stage.Workers)) / (phase.To - phase.From)
		}
		if t.stage.Again && len(t.cold) > 0 {
			t.cold[len(t.cold)-1].to = t.now.Hours()
		} else if t.stage.Warmup {
			t.warmed, t.rests = t.now, nil
			t.warmUp = rest{scrapes: maps.Clone(t.scrapes), restTotals: restTotals{BusySeconds: t.busy, Processes: t.processes}}
		}
	case t.stage.Stage == record.Rest:
		t.rests = append(t.rests, rest{scrapes: maps.Clone(t.scrapes), restTotals: restTotals{
			From: t.began.Hours(), To: t.now.Hours(), Phase: t.stage.Index, Repeat: t.stage.Repeat,
			BusySeconds: t.busy, Processes: t.processes,
		}})
	}
	t.stage = record.Phase{}
}

// lives gives the hours at which a subject began anew: its own restarts, and the resumptions.
func (t *timeline) lives(restarts []float64) []float64 {
	all := slices.Clone(restarts)
	for _, cold := range t.cold {
		all = append(all, cold.from)
	}
	slices.Sort(all)
	return all
}

// warm gives the samples that are outside every warm-up.
func (t *timeline) warm(samples *series.Buffer) (hours, values []float64) {
	hours, values = samples.Since(t.warmed.Hours())
	if len(t.cold) > 0 {
		hours, values = slices.Clone(hours), slices.Clone(values)
	}
	for _, cold := range t.cold {
		from, _ := slices.BinarySearch(hours, cold.from)
		to, _ := slices.BinarySearch(hours, cold.to)
		hours, values = slices.Delete(hours, from, to), slices.Delete(values, from, to)
	}
	return hours, values
}

// restsOf gives the rests with an agent's scrapes; an index of -1 has none.
func (t *timeline) restsOf(agent int) []series.Rest {
	rests := make([]series.Rest, len(t.rests))
	for i, r := range t.rests {
		rests[i] = series.Rest{From: r.From, To: r.To, Phase: r.Phase, Repeat: r.Repeat, Totals: map[catalog.TriggerName]float64{
			catalog.Load: r.BusySeconds, catalog.Process: r.Processes, catalog.Scrape: r.scrapes[agent],
		}}
	}
	return rests
}

// untried names the triggers that the run did not put an agent through after the warm-up.
func (t *timeline) untried(agent int) (triggers []string) {
	if t.busy <= t.warmUp.BusySeconds {
		triggers = append(triggers, "GPU load")
	}
	if t.processes <= t.warmUp.Processes {
		triggers = append(triggers, "GPU processes")
	}
	if t.scrapes[agent] <= t.warmUp.scrapes[agent] {
		triggers = append(triggers, "scrapes")
	}
	return triggers
}

func (t *timeline) note(e record.Event) {
	if e.Kind == record.AgentStarted {
		return
	}
	alike := func(old result.Event) bool { return old.Kind == string(e.Kind) && old.Subject == e.Subject }
	at := slices.IndexFunc(t.events, func(old result.Event) bool { return alike(old) && old.Text == e.Text })
	if at < 0 && len(t.events) >= mostEvents {
		at = slices.IndexFunc(t.events, alike)
	}
	if at >= 0 {
		t.events[at].Count = max(1, t.events[at].Count) + 1
		return
	}
	t.events = append(t.events, result.Event{At: t.now.Seconds(), Kind: string(e.Kind), Subject: e.Subject, Text: e.Text})
}

type restTotals struct {
	From, To               float64
	Phase, Repeat          int
	BusySeconds, Processes float64
}
