package state

import (
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/series"
)

// Phase is one pass through a phase of the scenario, without the rest after it.
type Phase struct {
	record.Phase
	// To is zero until the pass has ended.
	From, To record.Millis
	// Processes counts the workers and the job's processes that reached a GPU.
	Processes int
	// Scrapes counts those that were answered, over all agents.
	Scrapes int
	// Actions counts those that were done.
	Actions int
}

// Title is the phase's name, with a mark on the trial that comes before a cap applies.
func (p Phase) Title() string {
	if p.Stage == record.Uncapped {
		return p.Name + " (uncapped)"
	}
	return p.Name
}

// timeline is where the run is, and the phases that it has been through.
type timeline struct {
	now        record.Millis
	stage      record.Phase
	stageStart record.Millis
	// phasesBegun is cleared by a resumption, and set by the next phase.
	phasesBegun bool

	warmUpEnd   record.Millis
	resumptions []resumption
	downtime    record.Millis

	phases []Phase
	rests  []rest
	// warmUpTotals is the triggers' totals when the warm-up ended.
	warmUpTotals snapshot
}

// resumption lasts from when a run was resumed until its new agents had warmed up. It is in hours.
type resumption struct{ from, to float64 }

// rest leaves the Totals of its series.Rest empty, because they differ by agent.
type rest struct {
	series.Rest
	totals snapshot
}

// Now is the time of the latest row. After the last row it is the run's length.
func (r *Run) Now() record.Millis { return r.timeline.now }

// Stage is the stage under way. It is zero before the first and after the last.
func (r *Run) Stage() record.Phase { return r.timeline.stage }

// StageStart is when the latest stage began.
func (r *Run) StageStart() record.Millis { return r.timeline.stageStart }

// UnderLoad reports whether the stage is a phase proper, and not a rest.
func (r *Run) UnderLoad() bool { return r.timeline.underLoad() }

// PhasesBegun reports whether a phase has begun since the run started or was last resumed.
func (r *Run) PhasesBegun() bool { return r.timeline.phasesBegun }

// WarmUpEnd is when the last warm-up phase ended, or zero if there was none.
func (r *Run) WarmUpEnd() record.Millis { return r.timeline.warmUpEnd }

// Resumptions counts the times that the run was resumed.
func (r *Run) Resumptions() int { return len(r.timeline.resumptions) }

// Downtime is how long the run waited to be resumed, in all. The run's clock leaves that out.
func (r *Run) Downtime() record.Millis { return r.timeline.downtime }

// Phases gives the passes so far, in order.
func (r *Run) Phases() []Phase { return slices.Clone(r.timeline.phases) }

// LatestPhase gives the pass that began last, and false if there is none.
func (r *Run) LatestPhase() (Phase, bool) {
	if len(r.timeline.phases) == 0 {
		return Phase{}, false
	}
	return *r.timeline.latestPhase(), true
}

func (t *timeline) underLoad() bool {
	return t.stage.Stage == record.Active || t.stage.Stage == record.Uncapped
}

func (t *timeline) latestPhase() *Phase { return &t.phases[len(t.phases)-1] }

func (t *timeline) beginStage(stage record.Phase) {
	t.stage = stage
	t.stageStart = t.now
	t.phasesBegun = true
	if t.underLoad() {
		t.phases = append(t.phases, Phase{Phase: stage, From: t.now})
	}
}

// endStage ends the stage at the time of the latest row.
func (r *Run) endStage() {
	t := &r.timeline
	switch {
	case t.underLoad():
		t.latestPhase().To = t.now
		if t.stage.Again && len(t.resumptions) > 0 {
			t.resumptions[len(t.resumptions)-1].to = t.now.Hours()
		} else if t.stage.Warmup {
			t.warmUpEnd = t.now
			t.warmUpTotals = r.triggers.snapshot()
			t.rests = nil
		}
	case t.stage.Stage == record.Rest:
		span := series.Rest{
			From:   t.stageStart.Hours(),
			To:     t.now.Hours(),
			Phase:  t.stage.Index,
			Name:   t.stage.Name,
			Repeat: t.stage.Repeat,
		}
		t.rests = append(t.rests, rest{Rest: span, totals: r.triggers.snapshot()})
	}
	t.stage = record.Phase{}
}

func (t *timeline) resume(downtime record.Millis) {
	t.resumptions = append(t.resumptions, resumption{from: t.now.Hours(), to: t.now.Hours()})
	t.downtime += downtime
	t.phasesBegun = false
}
