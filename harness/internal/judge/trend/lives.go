package trend

import (
	"slices"
	"sync"

	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
)

// lives is the evidence for lifeRules.
type lives struct {
	in      *input
	samples fit.Points
	// longest has the outcome of the longest life that got each verdict.
	longest map[Verdict]Outcome
	// counts has the number of samples in the lives that got each verdict.
	counts map[Verdict]int
	// whole judges all of the samples as if they were one life.
	whole func() Outcome
}

// judgeLives judges each life of a process apart, since a restart gives back
// what leaked and makes the whole look level.
func judgeLives(samples fit.Points, in *input) Outcome {
	starts := findRestarts(samples, in)
	if len(starts) == 0 {
		return judgeLife(samples, in)
	}
	l := &lives{
		in:      in,
		samples: samples,
		longest: map[Verdict]Outcome{},
		counts:  map[Verdict]int{},
		whole:   sync.OnceValue(func() Outcome { return judgeLife(samples, in) }),
	}
	from := 0
	for _, to := range append(starts, samples.Len()) {
		life := samples.Slice(from, to)
		from = to
		if tooFewSamples(life) || guard("brief-life", life.Len() < samples.Len()/lifeParts) {
			continue
		}
		o := judgeLife(life, in)
		l.counts[o.Verdict] += life.Len()
		if o.Samples >= l.longest[o.Verdict].Samples {
			l.longest[o.Verdict] = o
		}
	}
	return lifeRules.judge(l)
}

// findRestarts gives the index of the first sample of each life but the first.
func findRestarts(samples fit.Points, in *input) []int {
	var starts []int
	for _, hour := range in.Restarts {
		start := samples.Index(hour)
		if start > 0 && start < samples.Len() {
			starts = append(starts, start)
		}
	}
	if len(starts) == 0 && in.Anonymous && samples.Len() >= restartSamples {
		return inferRestarts(samples.Y)
	}
	slices.Sort(starts)
	return slices.Compact(starts)
}

// inferRestarts finds restarts from the values alone, as drops that are deep, lasting and few.
func inferRestarts(values []float64) []int {
	var starts []int
	var deepest float64
	for i := 1; i < len(values); i++ {
		if values[i] >= restartLevel*values[i-1] {
			continue
		}
		before := min(values[i-1], fit.Median(values[max(0, i-samplesBeforeDrop):i]))
		after := max(values[i], fit.Median(values[i:min(len(values), i+heldSamples)]))
		if guard("inferred-restart", after < restartLevel*before) {
			starts = append(starts, i)
			deepest = max(deepest, values[i-1]-values[i])
		}
	}
	similarDrops := 0
	for i := 1; i < len(values); i++ {
		if values[i-1]-values[i] >= deepest/2 {
			similarDrops++
		}
	}
	if guard("frequent-drops", len(starts) > 0 && similarDrops > mostRestarts) {
		return nil
	}
	return starts
}

// holdHalf reports whether the lives with a verdict hold half of the samples.
func (l *lives) holdHalf(v Verdict) bool { return 2*l.counts[v] >= l.samples.Len() }

func (l *lives) mostLeak() bool { return l.holdHalf(Leak) }
func (l *lives) mostAreStable() bool {
	return l.holdHalf(Stable) && l.counts[Stable] > l.counts[Inconclusive]
}
func (l *lives) wereResumed() bool { return l.in.Resumed }

// someLeak reports a life that leaks, unless the series as a whole gets no pass anyway.
func (l *lives) someLeak() bool {
	return l.counts[Leak] > 0 && (!l.formOneSeries() || l.whole().Verdict == Stable)
}

// formOneSeries reports whether the lives can be judged as a whole. In a phased
// run they cannot, since each start brings the phases' first uses again.
func (l *lives) formOneSeries() bool { return len(l.in.Rests) == 0 && !l.in.Resumed }

// figuresOf has the rates of the longest life with a verdict, and the size of the whole series.
func (l *lives) figuresOf(v Verdict) Outcome {
	o := l.longest[v]
	o.Samples = l.samples.Len()
	o.Level = l.samples.Level()
	return o
}

func (l *lives) rerunHours() float64     { return leastRerun * l.samples.Span() }
func (l *lives) asOneSeries() Outcome    { return l.whole() }
func (l *lives) longestLeaking() Outcome { return l.figuresOf(Leak) }
func (l *lives) longestStable() Outcome  { return l.figuresOf(Stable) }
func (l *lives) undecided() Outcome      { return l.figuresOf(Inconclusive).needing(l.rerunHours()) }

func (l *lives) partlyLeaking() Outcome {
	if l.formOneSeries() {
		return l.whole().needing(l.rerunHours())
	}
	return l.longestLeaking().needing(l.rerunHours())
}
