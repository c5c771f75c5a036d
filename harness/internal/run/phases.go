package run

import (
	"context"
	"math"
	"sync"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/sleep"
	"github.com/gpusoak/gpusoak/scenarios"
)

const (
	// settleTime is how long the node is observed after the last load. The
	// driver frees a dead process's memory in about a tenth of a second.
	settleTime = 2500 * time.Millisecond
)

// schedule runs the turns, and keeps the run to its planned length.
type schedule struct {
	*runner
	follower *follower
	// late is how far the run is behind, as load takes a while to end. Phases
	// give up to a quarter of their time to make it up; rests give none.
	// It is negative after a phase that ended early, on an agent's poll.
	late time.Duration
	// nextDetail is the earliest time for the next detail rows.
	nextDetail record.Millis
	// announced is the fitted lifetime of churned workers that the user was last told of, or zero.
	announced time.Duration
	// loadedAt is when the first load began, or zero.
	loadedAt time.Time
}

func (r *runner) runPhases(ctx context.Context) error {
	s := schedule{runner: r, follower: r.record.(*follower)}
	defer r.actions.stop()
	if anyPhase(r.Scenario, hasLoad) {
		stop := s.watchDriverUse(ctx)
		defer stop()
	}
	r.awaitBaseline(ctx)
	s.noticeAgents()
	for _, t := range r.turns {
		err := s.runTurn(ctx, t)
		if err != nil || ctx.Err() != nil {
			return err
		}
	}
	if catalog.NeedsNVML(r.header.Checks) {
		r.paceObservers(true)
		r.beginStage(record.Phase{Stage: record.Settle})
		if anyPhase(r.Scenario, hasWorkers) {
			sleep.For(ctx, settleTime)
		}
		r.surveyCalls(ctx)
		r.tenants.recordOpeners()
	}
	return nil
}

func (r *runner) beginStage(stage record.Phase) {
	r.stage.Store(&stage)
	r.record.Append(record.Row{Phase: &stage})
}

// runTurn runs a phase and its rest.
func (s *schedule) runTurn(ctx context.Context, t turn) error {
	phase := s.Scenario.Phases[t.index]
	// A limiter works in bursts, which slow polls would sample too sparsely.
	s.paceObservers(t.repeat <= 1 && !phase.Warmup || phase.UtilizationCap > 0)
	s.watcher.ScrapeAt(phase.Scrapes)
	if !phase.Warmup {
		s.tracer.EndWarmUp()
	}

	stage := activeStage(phase, t, len(s.gpus))
	if phase.UtilizationCap == 0 {
		s.beginStage(stage)
	}
	s.awaitAction(ctx, t.index)

	began := time.Now()
	if s.loadedAt.IsZero() && hasLoad(phase) {
		s.loadedAt = began
	}
	unfitted := t.length - min(s.late, t.length/4)
	length := s.endOnPoll(phase, unfitted)
	err := s.runLoad(ctx, phase, stage, length)
	if err != nil || ctx.Err() != nil {
		return err
	}
	s.checkListener(phase)
	if !waitsForJob(phase) {
		s.late = max(min(0, length-unfitted), s.late+time.Since(began)-t.length)
	}
	s.watcher.ScrapeAt(0)
	if s.Scenario.Rest > 0 {
		s.rest(ctx, phase, t)
	}
	if !s.loadedAt.IsZero() && ctx.Err() == nil {
		s.noticeNoSign(time.Since(s.loadedAt))
	}
	return nil
}

func (s *schedule) rest(ctx context.Context, phase scenarios.Phase, t turn) {
	s.beginStage(stageOf(record.Rest, phase, t))
	// Details are taken late in a rest, when what the load held has been given back.
	sleep.For(ctx, s.Scenario.Rest*3/4)
	s.requestDetailAtRest(t)
	s.readHeapsAtRest(t)
	sleep.For(ctx, s.Scenario.Rest/4)
}

func stageOf(stage record.Stage, phase scenarios.Phase, t turn) record.Phase {
	return record.Phase{
		Stage:  stage,
		Index:  t.index,
		Name:   phase.Name,
		Repeat: t.repeat,
		Warmup: phase.Warmup,
		Again:  t.again,
	}
}

// activeStage describes the load that a phase asks for on that many GPUs.
func activeStage(phase scenarios.Phase, t turn, gpus int) record.Phase {
	stage := stageOf(record.Active, phase, t)
	stage.Workers = len(phase.Workers) * gpus
	stage.ScrapeRate = recordedRate(phase.Scrapes)
	stage.Job = phase.Job != nil && launches(phase.Job.Program)
	if phase.Action != nil {
		stage.Action = catalog.TriggerName(phase.Action.Name)
	}
	if phase.Churn != nil {
		stage.Churn = true
		stage.ChurnRate = recordedRate(phase.Churn.Rate)
	}
	if phase.UtilizationCap > 0 {
		stage.Cap = phase.UtilizationCap
		stage.CapTolerance = phase.CapTolerance
		stage.Workers = gpus
	}
	stage.MemoryLimit = int64(phase.MemoryLimit)
	return stage
}

// recordedRate is zero for flat out, as JSON has no infinity.
func recordedRate(rate scenarios.Rate) float64 {
	if math.IsInf(float64(rate), 1) {
		return 0
	}
	return float64(rate)
}

// runLoad returns when the phase's time is up and its load has ended.
func (s *schedule) runLoad(ctx context.Context, phase scenarios.Phase, stage record.Phase, length time.Duration) error {
	if phase.UtilizationCap > 0 {
		s.runCapTrial(ctx, stage, length)
		return nil
	}
	if phase.MemoryLimit > 0 {
		s.runMemoryTrial(ctx, int64(phase.MemoryLimit), length)
		return nil
	}
	whole := ctx
	ctx, endPhase := context.WithCancel(ctx)
	defer endPhase()
	if phase.Duration > 0 {
		timer := time.AfterFunc(length, endPhase)
		defer timer.Stop()
	}
	var load sync.WaitGroup
	s.startWorkers(ctx, &load, phase, stage, length)
	if phase.Action != nil {
		load.Go(func() { s.actions.byPhase[stage.Index].Repeat(whole, ctx) })
	}
	var err error
	if phase.Job != nil {
		err = s.runJob(ctx, phase)
	}
	if err != nil || waitsForJob(phase) {
		endPhase()
	}
	<-ctx.Done()
	load.Wait()
	return err
}
