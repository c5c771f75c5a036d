package run

import (
	"context"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/scenarios"
)

const (
	// settleTime is how long the node is observed after the last load. The
	// driver frees a dead process's memory in about a tenth of a second.
	settleTime = 2500 * time.Millisecond
	// looksPerRun bounds the close looks at agents. Those between the first and
	// the last are for a run that never gets to its last.
	looksPerRun = 8
)

// schedule walks the phases and keeps the run to its planned length.
type schedule struct {
	*run
	// late is how far the run is behind, as load takes a while to end. Phases
	// give up to a quarter of their time to make it up; rests give none.
	late     time.Duration
	nextLook record.Millis
}

func (r *run) runPhases(ctx context.Context) error {
	r.awaitBaseline(ctx)
	s := schedule{run: r, nextLook: r.from + r.planned/4}
	if r.Scenario.Rest == 0 {
		looking, stop := context.WithCancel(ctx)
		defer stop()
		go r.lookByTheClock(looking)
	}
	for _, p := range r.passes {
		if err := s.runPhase(ctx, p); err != nil || ctx.Err() != nil {
			return err
		}
	}
	if catalog.NeedsNVML(r.header.Checks) {
		r.paceObservers(true)
		r.begin(record.Phase{Stage: record.Settle})
		if slices.ContainsFunc(r.Scenario.Phases, hasWorkers) {
			sleep(ctx, settleTime)
		}
		r.tenants.recordOpeners()
	}
	return nil
}

func (r *run) lookByTheClock(ctx context.Context) {
	planned := r.planned.Duration()
	for wait := planned / 4; wait > 0 && sleep(ctx, wait); wait = planned / looksPerRun {
		r.watcher.Look()
	}
}

func (r *run) begin(stage record.Phase) {
	r.stage.Store(&stage)
	r.record.Append(record.Row{Phase: &stage})
}

func (s *schedule) runPhase(ctx context.Context, p pass) error {
	index, repeat, phase := p.index, p.repeat, s.Scenario.Phases[p.index]
	stage := describePhase(phase, len(s.gpus))
	stage.Index, stage.Repeat, stage.Again = index, repeat, p.again
	s.paceObservers(repeat <= 1 && !phase.Warmup)
	s.watcher.ScrapeAt(phase.Scrapes)

	began := time.Now()
	err := s.runLoad(ctx, phase, stage, p.length-min(s.late, p.length/4))
	if err != nil || ctx.Err() != nil {
		return err
	}
	if !waitsForJob(phase) {
		s.late = max(0, s.late+time.Since(began)-p.length)
	}
	s.watcher.ScrapeAt(0)
	if s.Scenario.Rest == 0 {
		return nil
	}
	s.begin(record.Phase{Stage: record.Rest, Index: index, Name: phase.Name, Repeat: repeat, Warmup: phase.Warmup, Again: p.again})
	// Looks come late in a rest, when what the load held has been given back,
	// and at the same point of each repeat, so that they can be compared.
	sleep(ctx, s.Scenario.Rest*3/4)
	if repeat > 0 && (s.Scenario.Repeat == 1 || s.endsRepeat(index)) && s.record.Now() >= s.nextLook {
		s.watcher.Look()
		s.nextLook = s.record.Now() + s.planned/looksPerRun
	}
	sleep(ctx, s.Scenario.Rest/4)
	return nil
}

func (s *schedule) endsRepeat(index int) bool {
	return !slices.ContainsFunc(s.Scenario.Phases[index+1:], func(p scenarios.Phase) bool { return !p.Warmup && !p.Once })
}

func describePhase(phase scenarios.Phase, gpus int) record.Phase {
	finite := func(rate scenarios.Rate) float64 {
		if math.IsInf(float64(rate), 1) {
			return 0
		}
		return float64(rate)
	}
	stage := record.Phase{
		Stage: record.Active, Name: phase.Name, Warmup: phase.Warmup, Workers: len(phase.Workers) * gpus,
		ScrapeRate: finite(phase.Scrapes), Job: phase.Job != nil && launches(phase.Job), Cap: phase.UtilizationCap,
	}
	if phase.Churn != nil {
		stage.Churn, stage.ChurnRate = true, finite(phase.Churn.Rate)
	}
	if phase.UtilizationCap > 0 {
		stage.Workers = gpus
	}
	return stage
}

// runLoad returns when the phase's time is up and its load has ended.
func (r *run) runLoad(ctx context.Context, phase scenarios.Phase, stage record.Phase, length time.Duration) error {
	if phase.UtilizationCap > 0 {
		r.runCapTrial(ctx, stage, length)
		return nil
	}
	r.begin(stage)
	ctx, over := context.WithCancel(ctx)
	defer over()
	if phase.Duration > 0 {
		defer time.AfterFunc(length, over).Stop()
	}
	var load sync.WaitGroup
	r.startWorkers(ctx, &load, phase, stage, length)
	var err error
	if phase.Job != nil {
		err = r.runJob(ctx, phase)
	}
	if err != nil || waitsForJob(phase) {
		over()
	}
	<-ctx.Done()
	load.Wait()
	return err
}
