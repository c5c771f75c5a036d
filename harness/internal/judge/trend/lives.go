package trend

import (
	"sync"

	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
)

// lives is the evidence for lifeRules.
type lives struct {
	restarts
	in      *input
	samples fit.Points
	// longest has the outcome of the longest life that got each verdict.
	longest map[Verdict]Outcome
	// counts has the number of samples in the lives that got each verdict.
	counts map[Verdict]int
	// whole judges all of the samples as if they were one life.
	whole func() Outcome
	// pool has the lives that were not settled apart.
	pool *pool
	// seenOnce has the value of each life that has only one.
	seenOnce []float64
}

// judgeLives judges each life of a process apart, since a restart gives back what
// leaked and makes the whole look level. The lives that this does not settle are pooled.
func judgeLives(samples fit.Points, in *input) Outcome {
	samples = withoutLoading(samples, in)
	found := findRestarts(samples, in)
	if len(found.starts) == 0 {
		return judgeLife(samples, in)
	}
	l := &lives{
		in:       in,
		samples:  samples,
		restarts: found,
		longest:  map[Verdict]Outcome{},
		counts:   map[Verdict]int{},
	}
	l.whole = sync.OnceValue(l.judgeWhole)
	var settled, unsettled []fit.Points
	for _, life := range split(samples, found.starts) {
		if life.Len() == 1 {
			l.seenOnce = append(l.seenOnce, life.Y[0])
		}
		if l.judgeApart(life) == Inconclusive {
			unsettled = append(unsettled, life)
		} else {
			settled = append(settled, life)
		}
	}
	l.pool = newPool(unsettled, settled, samples, in)
	return lifeRules.judge(l)
}

// judgeApart judges and counts one life, unless it is too short.
func (l *lives) judgeApart(life fit.Points) Verdict {
	if tooFewSamples(life) || life.Len() < l.samples.Len()/lifeParts {
		return Inconclusive
	}
	o := judgeLife(life, l.in)
	l.counts[o.Verdict] += life.Len()
	if o.Samples >= l.longest[o.Verdict].Samples {
		l.longest[o.Verdict] = o
	}
	return o.Verdict
}

// holdHalf reports whether the lives with a verdict hold half of the samples.
func (l *lives) holdHalf(v Verdict) bool { return 2*l.counts[v] >= l.samples.Len() }

// mayBeTeeth reports lives that leak, but that may be a garbage collector's teeth with no growth from one to the next.
func (l *lives) mayBeTeeth() bool { return l.doubtful && l.mostLeak() && !l.wholeLeaks() }

func (l *lives) mostLeak() bool { return l.holdHalf(Leak) }
func (l *lives) mostAreStable() bool {
	return l.holdHalf(Stable) && l.counts[Stable] > l.counts[Inconclusive]
}
func (l *lives) wereResumed() bool { return l.in.Resumed }

// poolLeaks reports pooled lives that leak and that, with those that leak apart, hold half of the samples.
func (l *lives) poolLeaks() bool {
	return l.pool.outcome.Verdict == Leak && !l.guessed && 2*(l.pool.samples+l.counts[Leak]) >= l.samples.Len()
}

// someLeak reports a life that leaks, unless the series as a whole gets no pass anyway.
func (l *lives) someLeak() bool {
	return l.counts[Leak] > 0 && (!l.formOneSeries() || l.whole().Verdict == Stable)
}

// wholeLeaks reports growth that goes on from one life to the next, as in a parent that outlives them.
func (l *lives) wholeLeaks() bool { return l.formOneSeries() && l.whole().Verdict == Leak }

// poolRises reports pooled lives that grow to their end, and that hold as many samples as a life that counts.
func (l *lives) poolRises() bool {
	if l.guessed && l.pool.outcome.Verdict != Leak || l.in.Resumed && l.mostAreStable() {
		return false
	}
	return l.pool.rises && l.pool.samples >= l.samples.Len()/lifeParts && !l.wholeLeaks()
}

// hideGrowth reports that most samples are of lives too short to show whether they grow.
// Lives that were each seen once show that they do not, if all were seen at about one level.
func (l *lives) hideGrowth() bool {
	if l.guessed || !l.formOneSeries() {
		return false
	}
	if l.areFleeting() && (!l.someAreLevel() || l.gainAfterStartUp()) {
		return !l.wholeLeaks()
	}
	unclear := 0
	if l.pool.outcome.Verdict != Stable {
		unclear = l.pool.samples
	}
	if fit.QuartileRange(l.seenOnce) > l.in.marginsOf(l.samples).stable {
		unclear += len(l.seenOnce)
	}
	return 2*unclear >= l.samples.Len() && !l.wholeLeaks()
}

// formOneSeries reports whether the lives can be judged as a whole. In a phased run they
// cannot, since each start brings the phases' first uses again, unless the lives are fleeting.
func (l *lives) formOneSeries() bool { return len(l.in.Rests) == 0 && !l.in.Resumed || l.areFleeting() }

// figuresOf has the rates of the longest life with a verdict, and the size of the whole series.
func (l *lives) figuresOf(v Verdict) Outcome {
	o := l.longest[v]
	o.Samples = l.samples.Len()
	o.Level = l.samples.Level()
	return o
}

func (l *lives) rerunHours() float64     { return leastRerun * l.samples.Span() }
func (l *lives) longestLeaking() Outcome { return l.figuresOf(Leak) }
func (l *lives) longestStable() Outcome  { return l.figuresOf(Stable) }
func (l *lives) undecided() Outcome      { return l.figuresOf(Inconclusive).needing(l.rerunHours()) }

func (l *lives) partlyLeaking() Outcome {
	if l.formOneSeries() {
		return l.whole().needing(l.rerunHours())
	}
	return l.longestLeaking().needing(l.rerunHours())
}

// asOneSeries bounds a pass by what the lives rule out too, since the whole cannot show growth that a restart undoes.
func (l *lives) asOneSeries() Outcome {
	o := l.whole()
	bound := l.longest[Stable].RulesOut
	if l.counts[Stable] == 0 {
		bound = l.pool.outcome.RulesOut
	}
	if o.Verdict != Stable || l.guessed || bound <= o.RulesOut {
		return o
	}
	o.RulesOut = bound
	return o.needing(0)
}

func (l *lives) pooledRate() Outcome {
	o := l.pool.outcome
	o.RulesOut = 0
	return o
}

// pooledUndecided advises no run length, since it is the lives that are too short.
func (l *lives) pooledUndecided() Outcome {
	o := l.pooledRate()
	o.Samples = l.samples.Len()
	o.Level = l.samples.Level()
	return o
}
