package checks

import (
	"maps"

	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/series"
)

const (
	// A page may show a worker for lingerPeriods and lingerTime after its end: until the next poll has finished.
	lingerPeriods = 1.5
	lingerTime    = record.Millis(3000)
	// mostSteps bounds the history of current series. A run that has more is long enough for its rests to hold a poll.
	mostSteps = 1 << 14
)

// namedWorkers follows the workers whose PIDs are on an agent's page.
type namedWorkers struct {
	source state.PIDSource
	// any is set once the page has named a worker, and drops once one has left it.
	any, drops bool
	// current are the workers on the page that are alive, or may have been at the agent's last poll.
	current map[uint32]*state.Worker
	// counted are the recent workers that have been counted as seen.
	counted map[*state.Worker]bool
	// steps has the number of series of the current workers, at each change.
	steps []seriesStep
}

type seriesStep struct{ hour, series float64 }

func (n *namedWorkers) has(w *state.Worker) bool { return n.counted[w] }

// assume notes a worker that was counted without being named, so that it is not counted again.
func (n *namedWorkers) assume(w *state.Worker) {
	if n.any {
		n.counted[w] = true
	}
}

// add takes a page, and gives the number of workers that it names for the first time.
func (n *namedWorkers) add(run *state.Run, agent *state.Agent, page *record.Page, period record.Millis) (fresh int32) {
	var source *state.PIDSource
	if agent.Described().Inside {
		source = &n.source
	}
	for _, pid := range page.Went {
		n.drops = n.drops || n.current[pid] != nil
		delete(n.current, pid)
	}
	for _, pid := range page.Came {
		w := run.Identify(pid, source, run.Now()).Worker
		if w == nil {
			continue
		}
		if !n.any {
			n.any = true
			n.current = map[uint32]*state.Worker{}
			n.counted = map[*state.Worker]bool{}
		}
		n.current[pid] = w
		if !n.counted[w] {
			n.counted[w] = true
			fresh++
		}
	}
	if n.any {
		n.forgetEnded(run.Now() - lingerTime - record.Millis(lingerPeriods*float64(period)))
		n.addStep(run.Now(), page)
	}
	return fresh
}

func (n *namedWorkers) forgetEnded(before record.Millis) {
	old := func(w *state.Worker) bool { return w.Ended() && w.EndedAt() < before }
	maps.DeleteFunc(n.current, func(_ uint32, w *state.Worker) bool { return old(w) })
	maps.DeleteFunc(n.counted, func(w *state.Worker, _ bool) bool { return old(w) })
}

func (n *namedWorkers) addStep(now record.Millis, page *record.Page) {
	current := float64(len(n.current) * page.PIDSeries / max(1, page.PIDs))
	changed := len(n.steps) == 0 || n.steps[len(n.steps)-1].series != current
	if changed && len(n.steps) < mostSteps {
		n.steps = append(n.steps, seriesStep{now.Hours(), current})
	}
}

// subtractCurrent takes the current workers' series out of the count of series. An agent that polls more
// slowly than the rests come still shows them at rest, where a varying number of them would look like growth.
// A page that never drops a worker is left as it is, since each of its series is there to stay.
func (n *namedWorkers) subtractCurrent(counts *series.Series) {
	if !n.drops || len(n.steps) == mostSteps {
		return
	}
	var current float64
	next := 0
	for i, hour := range counts.Hours {
		for ; next < len(n.steps) && n.steps[next].hour <= hour; next++ {
			current = n.steps[next].series
		}
		counts.Values[i] = max(0, counts.Values[i]-current)
	}
}
