package checks

import (
	"cmp"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/polling"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/series"
)

// workerStage is the workers that ended in one stage, having reached a GPU.
type workerStage struct {
	from            record.Millis
	steady, churned stay
}

// stay is the time that some workers spent on a GPU.
type stay struct{ workers, millis float64 }

// seenAt is how many of them a poll finds, on average. It finds all if the period is unknown.
func (s stay) seenAt(period record.Millis) float64 {
	if period == 0 {
		return s.workers
	}
	return min(s.workers, s.millis/float64(period))
}

func (s workerStage) workers() float64 { return s.steady.workers + s.churned.workers }

// seenStage counts the workers that an agent saw in one stage, in each way that its page can show.
type seenStage struct {
	// named came onto its page.
	named int32
	// brief were not on its page, but could have come and gone between two scrapes.
	brief int32
	// spanned were on the GPU when its page moved, or for a whole period.
	spanned int32
}

func (s *sight) beginStage() {
	// A run without load has nothing to count.
	if len(s.stages) > 0 && !s.loaded && !s.run.UnderLoad() {
		return
	}
	s.stages = append(s.stages, workerStage{from: s.run.Now()})
	for _, view := range s.views {
		view.stages = append(view.stages, seenStage{})
	}
}

func (v *agentView) stage() *seenStage { return &v.stages[len(v.stages)-1] }

func (s *sight) addWorkerStep(step *record.Worker) {
	if step.State != record.Ended {
		return
	}
	w := s.run.Worker(step.ID)
	if w == nil || w.ReadyAt() == 0 {
		return
	}
	life := cmp.Or(w.StoppingAt(), w.EndedAt()) - w.ReadyAt()
	stage := &s.stages[len(s.stages)-1]
	kind := &stage.steady
	if w.Row().Churn {
		kind = &stage.churned
	}
	kind.workers++
	kind.millis += float64(life)

	for _, view := range s.views {
		period := view.page.Period()
		if view.page.MovedAt() > w.ReadyAt() || period > 0 && life >= period {
			view.stage().spanned++
		}
		if period == 0 && life < s.run.Header().Sample && !view.named.has(w) {
			view.stage().brief++
			view.named.assume(w)
		}
	}
}

func (v *agentView) addScrape(run *state.Run, scrape *record.Scrape) {
	v.page.Add(run.Now(), scrape)
	if scrape.Page != nil && run.ReadyWorkers() > 0 {
		v.stage().named += v.named.add(run, v.agent, scrape.Page, v.page.Period())
	}
}

// seenIn counts the workers of a stage that the agent saw, by the best evidence that it gave.
func (s *sight) seenIn(view *agentView, index int, period record.Millis) float64 {
	counted := view.stages[index]
	switch {
	case view.named.any:
		return float64(counted.named + counted.brief)
	case view.page.Period() >= polling.Slow:
		return float64(counted.spanned)
	}
	stage := s.stages[index]
	return stage.steady.seenAt(period) + stage.churned.seenAt(period)
}

func (s *sight) countAfterWarmUp(view *agentView) (seen, all float64) {
	period := view.period()
	for i, stage := range s.stages {
		if stage.from >= s.run.WarmUpEnd() {
			seen += s.seenIn(view, i, period)
			all += stage.workers()
		}
	}
	return min(seen, all), all
}

// subtractMissed takes the workers that the agent missed out of the running totals. A job's processes stay in.
func (s *sight) subtractMissed(view *agentView, rests []series.Rest) {
	period := view.period()
	var missed float64
	next := 0
	for _, rest := range rests {
		for ; next < len(s.stages) && s.stages[next].from.Hours() < rest.To; next++ {
			missed += s.stages[next].workers() - s.seenIn(view, next, period)
		}
		rest.Totals[catalog.Process] = max(0, rest.Totals[catalog.Process]-missed)
	}
}
