package trend

import (
	"math"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
)

// eventLog is the evidence for totalsRules: a log that has no rests, but running totals of events.
type eventLog struct {
	samples  fit.Points
	overTime Outcome

	// suspect is the one trigger that clearly drives the growth, if there is one.
	suspect catalog.TriggerName
	// overEvents is the outcome with the suspect's total in the place of time, or the zero outcome.
	overEvents    Outcome
	events, hours float64 // of the suspect, in all rounds
}

func judgeTotals(samples fit.Points, in *input) Outcome {
	overTime := judgeTime(samples, in)
	totals := make([]fit.Points, len(in.triggers))
	for i, trigger := range in.triggers {
		if i != fit.Clock {
			totals[i] = fit.Clean(in.Hours, in.Totals[trigger.Name])
		}
	}
	rounds := roundsOfLog(samples, totals)
	if rounds == nil {
		return judgeWithoutEvents(overTime, in)
	}
	causes := attribute(rounds, in.Quantum)
	causes.doubtTotalsInStep()

	log := &eventLog{samples: samples, overTime: overTime}
	suspects := causes.suspects()
	// Rivals, such as requests and their tokens, move together, so any one of them will do.
	oneCause := len(suspects) == 1 || causes.hasRivals()
	if overTime.Verdict != Leak && causes.sure && oneCause && !suspects.Has(fit.Clock) {
		suspect := causes.mainTriggers(causes.best)[0]
		total := rounds.Total()
		log.suspect = in.triggers[suspect].Name
		log.overEvents = judgeOverEvents(samples, totals[suspect], in)
		log.events = total.Events[suspect]
		log.hours = total.Hours()
	}
	return judgeCosts(totalsRules.review(overTime, log), causes, samples, in)
}

// doubtTotalsInStep keeps a total from being named if it moves in step with time or with
// another total. It can then fit better only by the jitter in a log, which is no evidence.
func (a *attribution) doubtTotalsInStep() {
	suspects := a.suspects()
	totals := suspects.Where(func(trigger int) bool { return trigger != fit.Clock })
	if len(totals) == 0 {
		return
	}
	inStep := a.rounds.Exercised().Where(func(trigger int) bool { return a.inStep(trigger, totals[0]) })
	uneven := totals.Where(func(trigger int) bool { return !a.inStep(fit.Clock, trigger) })
	switch {
	case a.hasRivals():
		a.rivals = a.rivals.With(inStep...)
	case len(inStep) > 1 && suspects.All(inStep.Has):
		a.rivals = inStep
	case len(uneven) < len(totals):
		// Beside a trigger that is clear, the steady part of the growth is put down to time.
		a.best = a.rounds.Model(uneven.With(fit.Clock), a.quantum)
	}
}

// inStep reports whether two exercised triggers have about the same share of their events in each change.
func (a *attribution) inStep(one, other int) bool {
	total := a.rounds.Total().Events
	astray := 0.0
	for _, change := range slices.Concat(a.rounds...) {
		astray += math.Abs(change.Events[one]/total[one] - change.Events[other]/total[other])
	}
	return astray <= inStepShare
}

// judgeOverEvents applies timeRules, with no budget, to the samples against a running total.
func judgeOverEvents(samples, totals fit.Points, in *input) Outcome {
	// Before the first event the process may still have been starting.
	perEvent := samples.Against(totals).From(1)
	if tooFewSamples(perEvent) {
		return Outcome{}
	}
	unbudgeted := *in
	unbudgeted.hourlyBudget = 0
	return judgeTime(perEvent, &unbudgeted)
}

// roundsOfLog leaves out the first block, which holds the start-up. It is nil for a log that is too short.
func roundsOfLog(samples fit.Points, totals []fit.Points) fit.Rounds {
	// One block is the start-up, and one more is the first mark.
	const spareBlocks = 2
	perRound := min(logChanges, (samples.Len()-spareBlocks)/logRounds)
	if perRound == 0 {
		return nil
	}
	floor := samples.Floor(logRounds*perRound + spareBlocks).From(1)
	marks := make([]fit.Mark, floor.Len())
	for k, hour := range floor.T {
		marks[k] = fit.Mark{Floor: floor.Y[k], Totals: make([]float64, len(totals))}
		marks[k].Totals[fit.Clock] = hour * fit.SecondsPerHour
		for trigger, counted := range totals {
			if counted.Len() > 0 {
				marks[k].Totals[trigger] = counted.At(hour)
			}
		}
	}
	rounds := make(fit.Rounds, logRounds)
	for k := range logRounds * perRound {
		rounds[k/perRound] = append(rounds[k/perRound], marks[k+1].Since(marks[k]))
	}
	return rounds
}

func (l *eventLog) risesPerEvent() bool { return l.overEvents.Verdict == Leak }

func (l *eventLog) mayRisePerEvent() bool {
	fitted := l.overEvents.PerHour != nil
	return fitted && l.overEvents.Verdict == Inconclusive && l.overTime.Verdict == Stable
}

// eventRate gives the growth per hour at the log's mean pace of events.
func (l *eventLog) eventRate() Outcome {
	rate := l.overEvents.PerHour.Times(l.events / l.hours)
	end := l.samples.End()
	o := l.overTime
	o.About = l.suspect
	o.PerHour = &rate
	o.Fit = &fit.Line{From: end - l.hours, To: end, Value: fit.Last(l.samples.Y) - rate.Value*l.hours}
	return o
}

func (l *eventLog) undecided() Outcome {
	o := l.overTime
	o.About = l.suspect
	return o.needing(leastRerun * l.samples.Span())
}
