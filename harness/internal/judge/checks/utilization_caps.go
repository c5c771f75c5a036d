package checks

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

// capTrials is the part of utilization that judges declared caps. It goes by the host's
// reading, which the limiter cannot touch, over the later half of each trial, when that has settled.
type capTrials struct {
	run    *state.Run
	trials []*capTrial // one for each phase with a cap
	// namespaces gathers what pid-namespace does, whether or not the run makes that check.
	namespaces *pidNamespace
	// otherLoad is set if some phase has busy workers and no cap.
	otherLoad bool
}

// capTrial runs a worker on each GPU without the cap, and then under it.
type capTrial struct {
	evidence
	record.Phase
	// running has each GPU's part of the repeat under way, and worst its worst repeat so far.
	running, worst []*capRepeat
}

func newCapTrials(run *state.Run) *capTrials {
	return &capTrials{run: run, namespaces: &pidNamespace{run: run, vantages: lazyMap[namespaceEvidence]{}}}
}

func (c *capTrials) observe(row *record.Row, poll *state.Poll) {
	c.namespaces.observe(row, poll)
	capped := c.run.Stage().Cap != 0
	switch {
	case row.Is(record.Resumed):
		// The repeat that was cut off is run again.
		for _, t := range c.trials {
			t.running = slices.DeleteFunc(t.running, func(r *capRepeat) bool { return !r.finished })
		}
	case row.Worker != nil && !capped:
		c.otherLoad = c.otherLoad || row.Worker.Duty > 0 && !row.Worker.Churn
	case row.Worker != nil && row.Worker.State == record.Ended:
		c.addEnd(c.run.Worker(row.Worker.ID))
	case row.Phase != nil && row.Phase.Stage == record.Uncapped:
		c.beginRepeat()
	case row.Phase != nil && capped:
		for _, repeat := range c.currentTrial().running {
			repeat.appliedAt = row.T
		}
	case fromHost(poll) && capped && workersSettled(poll):
		c.addPoll(poll)
	}
}

func (c *capTrials) currentTrial() *capTrial {
	stage := c.run.Stage()
	at := slices.IndexFunc(c.trials, func(t *capTrial) bool { return t.Index == stage.Index })
	if at < 0 {
		at = len(c.trials)
		c.trials = append(c.trials, &capTrial{Phase: stage})
	}
	return c.trials[at]
}

func (c *capTrials) beginRepeat() {
	trial := c.currentTrial()
	trial.endRepeat()
	for _, gpu := range c.run.Header().Node.GPUs {
		trial.running = append(trial.running, newCapRepeat(gpu, trial.Phase))
	}
}

// repeatOn gives nil if there is none, as when the record lacks the start of the uncapped stage.
func repeatOn(repeats []*capRepeat, gpu string) *capRepeat {
	at := slices.IndexFunc(repeats, func(r *capRepeat) bool { return r.gpu.UUID == gpu })
	if at < 0 {
		return nil
	}
	return repeats[at]
}

func (c *capTrials) addPoll(poll *state.Poll) {
	trial := c.currentTrial()
	repeat := repeatOn(trial.running, poll.GPU)
	if repeat == nil || !trial.supported(poll) || !trial.answered(record.RatesCall, poll.Rates) {
		return
	}
	if c.run.TenantBusySince(poll.GPU, c.run.StageStart()) {
		repeat.blocker = reason{"another process was using " + poll.GPU, useEmptyGPU}
	}
	readings := &repeat.capped
	if c.run.Stage().Stage == record.Uncapped {
		readings = &repeat.uncapped
	}
	readings.add(poll.To, float64(poll.Busy))
}

// addEnd takes a worker of a trial that has ended. It is nil for one that never started.
func (c *capTrials) addEnd(w *state.Worker) {
	if w == nil {
		return
	}
	repeat := repeatOn(c.currentTrial().running, w.Row().GPU)
	if repeat == nil {
		return
	}
	underCap := c.run.Stage().Stage != record.Uncapped
	repeat.finished = underCap
	switch {
	case !w.Failed() || w.StoppingAt() != 0:
		// It ran for as long as it was meant to.
	case underCap && !w.Lost():
		repeat.failure = w.Row().Error
	default:
		const format = "a worker on %s failed through no fault of the limiter (%s)"
		why := fmt.Sprintf(format, repeat.gpuName(), w.Row().Error)
		repeat.blocker = reason{why, seeRunValid}
	}
}

// endRepeat judges the repeat under way on each GPU, and keeps the worst.
func (t *capTrial) endRepeat() {
	for _, repeat := range t.running {
		repeat.judge()
		if repeat.outcome == capHolds {
			t.judged += repeat.capped.laterHalf().count
		}
		worst := repeatOn(t.worst, repeat.gpu.UUID)
		if worst == nil {
			t.worst = append(t.worst, repeat)
		} else if worseFirst(repeat, worst) < 0 {
			*worst = *repeat
		}
	}
	t.running = nil
}

func worseFirst(a, b *capRepeat) int {
	return cmp.Or(cmp.Compare(b.outcome, a.outcome), cmp.Compare(b.cappedMean(), a.cappedMean()))
}

// conclude gives a finding for each phase with a cap, and a chart for each of its GPUs, the worst first.
func (c *capTrials) conclude() (findings []result.Finding, charts []result.Series) {
	for _, t := range c.trials {
		t.endRepeat()
		slices.SortStableFunc(t.worst, worseFirst)
		f := c.finding(t)
		withholdPass(&f, pollsMissing(c.run, record.Host))
		findings = append(findings, f)
		for _, repeat := range t.worst {
			if len(repeat.capped.buckets) > 0 {
				chart := repeat.chart(f.Subject)
				chart.Start = c.run.Header().Started.Add(c.run.Downtime().Duration())
				charts = append(charts, chart)
			}
		}
	}
	return findings, charts
}

// finding has the verdict of the worst GPU, and details on the others.
func (c *capTrials) finding(t *capTrial) result.Finding {
	subject := "cap in " + t.Name
	if len(t.worst) == 0 {
		return notJudged(catalog.UtilizationCheck, subject, capTooShort)
	}
	worst := t.worst[0]
	switch {
	case worst.outcome == capUnjudged && worst.blocker == capTooShort:
		t.blocker = cmp.Or(t.blocker, t.lastSkip, capTooShort)
	case worst.outcome == capUnjudged:
		t.blocker = cmp.Or(t.blocker, worst.blocker)
	case worst.outcome != capHolds:
		t.fail("cap", worst.describe(), c.advice(t))
	}
	f := t.finding(catalog.UtilizationCheck, subject, worst.describe(), capTooShort)
	var holding []string
	for _, other := range t.worst[1:] {
		if other.outcome == capHolds {
			holding = append(holding, fmt.Sprintf("%s (%.0f%%)", other.gpuName(), other.cappedMean()))
		} else {
			f.Details = append(f.Details, other.describe())
		}
	}
	if len(holding) > 0 {
		f.Details = append(f.Details, "It holds on "+words.Some(holding, len(holding))+".")
	}
	return f
}
