package jobs

import (
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
)

// fillsGPU reports a climb that keeps its pace up to the limit, or to within its next step of it.
func (l *gpuLog) fillsGPU(samples fit.Points) bool {
	limit := l.series.Limit
	if limit <= 0 || samples.Len() <= fewestRises || fit.Last(samples.Y) < loadedShare*limit {
		return false
	}
	late := lateClimb(samples)
	rises := lastingRises(late.Y)
	if len(rises) < fewestRises || fit.Last(late.Y)+fit.Median(rises) < fullShare*limit {
		return false
	}
	// A gain that is small beside the room that was left, or beside the job's own swings, did not use it up.
	gain := fit.Last(late.Y) - late.Y[0]
	_, fall := late.Drawdown()
	if gain <= max((1-fullShare)*limit, edgeMoves*fall) {
		return false
	}
	middle := late.Len() / 2
	return late.From(middle).Chord() >= keptPace*late.Slice(0, middle+1).Chord()
}

// lateClimb is the last half of the samples, or enough of them for fewestRises.
func lateClimb(samples fit.Points) fit.Points {
	return samples.From(min(samples.Len()/2, samples.Len()-1-fewestRises))
}

// climbOf gives the figures of a job that is known to have climbed, however few its samples.
func (l *gpuLog) climbOf(j *Job) trend.Outcome {
	if o := l.fit(j.steady, endsInFall); o.Verdict == trend.Leak {
		return o
	}
	return climbOver(lateClimb(j.samples))
}
