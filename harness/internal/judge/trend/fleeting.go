package trend

import (
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
)

const (
	// loadingHours is the age under which even a small program may still be loading.
	loadingHours = 0.25 / fit.SecondsPerHour
	// startUpHours is the age after which all that a short life gains counts against it.
	startUpHours = 2 / fit.SecondsPerHour
)

// withoutLoading leaves out the samples that came just after a deliberate restart,
// unless they are most of them. They would make every life seem to grow.
func withoutLoading(samples fit.Points, in *input) fit.Points {
	if !in.Recycled {
		return samples
	}
	var kept fit.Points
	for i, hour := range samples.T {
		earlier, found := slices.BinarySearch(in.Restarts, hour)
		if !found && (earlier == 0 || hour-in.Restarts[earlier-1] >= loadingHours) {
			kept.T = append(kept.T, hour)
			kept.Y = append(kept.Y, samples.Y[i])
		}
	}
	if 2*kept.Len() < samples.Len() || tooFewSamples(kept) {
		return samples
	}
	return kept
}

// areFleeting reports a subject that is restarted on purpose, so often that most of its samples are of lives too short
// to judge apart. Its level from life to life is judged in their place. That says nothing of a budget for each event.
func (l *lives) areFleeting() bool {
	apart := l.counts[Stable] + l.counts[Inconclusive] + l.counts[Leak]
	return l.in.Recycled && 2*apart < l.samples.Len() && !l.in.hasEventBudget()
}

// judgeWhole judges all of the samples as if they were one life.
func (l *lives) judgeWhole() Outcome {
	if !l.areFleeting() {
		return judgeLife(l.samples, l.in)
	}
	levels := fit.Points{T: l.samples.T}
	for _, life := range split(l.samples, l.starts) {
		levels.Y = append(levels.Y, slices.Repeat([]float64{life.Level()}, life.Len())...)
	}
	return judgeTime(levels, l.in)
}

// someAreLevel reports whether any lives were seen for long enough to show that they do not grow. Those
// that were seen once cannot show it: restarts on a timer may have had each sampled at the same age.
func (l *lives) someAreLevel() bool { return l.pool.outcome.Verdict == Stable || l.counts[Stable] > 0 }

// gainAfterStartUp reports lives that together gain a stable margin after their start-up. The
// pool can miss that in a run with phases, where a life may leak in one phase and end level in the next.
func (l *lives) gainAfterStartUp() bool {
	var gain float64
	for _, life := range split(l.samples, l.starts) {
		if later := life.From(life.After(life.T[0] + startUpHours)); later.Len() > 1 {
			quarter := max(later.Len()/4, 1)
			gain += later.From(later.Len()-quarter).Min() - later.Slice(0, quarter).Min()
		}
	}
	return gain > max(l.in.marginsOf(l.samples).stable, l.in.hourlyBudget*l.samples.Span())
}
