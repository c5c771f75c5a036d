package trend

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
	"github.com/gpusoak/gpusoak/harness/internal/series"
)

// pool lays lives over one another by age, to judge together those that are too short to judge apart.
type pool struct {
	in *input
	margins
	// lives have their true hours, and aged has the same lives at the ages of mean. The longest come first.
	lives, aged []fit.Points
	mean        fit.Points

	// samples counts those that mean stands for.
	samples int
	// outcome has no rule. Its figures are those of one life.
	outcome Outcome
	// rises is set when the lives clearly grow up to their end, whether or not that is a leak.
	rises bool
}

// newPool pools some of a series' lives. The others serve only to show what happens at
// a greater age. With under two lives that have a change to show, the pool is empty.
func newPool(lives, others []fit.Points, samples fit.Points, in *input) *pool {
	p := &pool{in: in}
	for _, life := range lives {
		if life.Len() > 1 {
			p.lives = append(p.lives, life)
		}
	}
	if len(p.lives) < fewestPooled {
		return &pool{}
	}
	p.margins = in.marginsOf(samples)
	p.dropExits()
	slices.SortStableFunc(p.lives, func(a, b fit.Points) int { return cmp.Compare(b.Span(), a.Span()) })
	p.align()
	p.judge(slices.Concat(p.lives, others), samples.Span())
	p.outcome.Samples = samples.Len()
	p.outcome.Level = p.level
	return p
}

// JudgeTogether judges parts of a series, each too short to judge apart, by their mean growth at each age.
// The outcome has no rule.
func JudgeTogether(parts []fit.Points, s series.Series, options Options) Outcome {
	samples := fit.Clean(s.Hours, s.Values)
	return newPool(parts, nil, samples, newInput(s, options, samples)).outcome
}

// dropExits drops each last sample that caught the process as it gave its memory back.
// Its fall must stand far out of the noise, or the low samples that are dropped would leave a rise.
func (p *pool) dropExits() {
	var falls []float64
	for _, life := range p.lives {
		if life.Len() > fewestAges {
			_, fall := life.Slice(1, life.Len()-1).Drawdown()
			falls = append(falls, fall)
		}
	}
	if len(falls) == 0 {
		return
	}
	least := max(p.stable, exitFalls*stat.Mean(falls, nil))
	for i, life := range p.lives {
		last := life.Len() - 1
		if guard("exit-sample", last >= fewestAges && life.Y[last-1]-life.Y[last] > least) {
			p.lives[i] = life.Slice(0, last)
		}
	}
}

// align resamples the lives at common ages, and takes their mean.
func (p *pool) align() {
	var gaps []float64
	for _, life := range p.lives {
		gaps = append(gaps, fit.Median(life.Gaps()))
	}
	oldest := p.oldestAge()
	step := max(min(fit.Median(gaps), oldest), oldest/mostAges)
	steps := int(math.Round(oldest / step))
	for _, life := range p.lives {
		p.aged = append(p.aged, life.Resampled(step, steps))
		p.samples += life.After(life.T[0] + oldest + step/2)
	}
	p.mean = fit.MeanLife(p.aged)
}

// oldestAge is as far as the lives are followed: to an age that enough of them reach,
// or further if the longer ones hold much of the time.
func (p *pool) oldestAge() float64 {
	var total float64
	for _, life := range p.lives {
		total += life.Span()
	}
	reaching := 0
	for held := 0.0; held < oldestShare*total && reaching < min(enoughPooled, len(p.lives)); reaching++ {
		held += p.lives[reaching].Span()
	}
	return p.lives[min(max(reaching, leastReaching), len(p.lives))-1].Span()
}

// judge takes every life of the series, and the series' length.
func (p *pool) judge(all []fit.Points, hours float64) {
	o := p.judgeMean()
	from := p.mean.Index(o.Fit.From)
	_, doubt := p.rateFrom(from)
	switch {
	case o.Verdict == Leak:
		p.rises = doubt < risingDoubt
		disagree := guard("lives-disagree", doubt > leakDoubt)
		stepped := guard("lives-step", !p.gradualFrom(from, o.PerHour.Value))
		levelled := guard("lives-level-off", p.levelsOffLater(all, o.PerHour.Value))
		if disagree || stepped || levelled {
			o.Verdict = Inconclusive
		}
		// The mean life is smoother than the lives agree with each other.
		rate, _ := p.rateFrom(max(from, 1))
		o.PerHour.Low = min(o.PerHour.Low, rate.Low)
		o.PerHour.High = max(o.PerHour.High, rate.High)
	case p.growsOver(hours):
		p.rises = true
		o.Verdict = Inconclusive
	}
	p.outcome = Outcome{Verdict: o.Verdict, PerHour: o.PerHour, Fit: p.lineOnLongest(o), RulesOut: o.RulesOut}
}

// judgeMean gives a verdict on the mean life, with a line over its ages.
func (p *pool) judgeMean() Outcome {
	if p.mean.Len() >= timelineAges {
		return judgeTime(p.mean, p.in)
	}
	last := p.mean.Len() - 1
	if p.endKeepsPace() {
		from := last - 2*p.endSteps()
		// The first sample may have caught a process loading, so it is no part of the rate.
		o := p.fittedFrom(max(from, 1))
		o.Fit.From = p.mean.T[from]
		if o.PerHour.Value > p.leakRate(from) && (p.in.hourlyBudget == 0 || o.PerHour.Low > p.in.hourlyBudget) {
			o.Verdict = Leak
			return o
		}
	}
	from := last - p.endSteps()
	o := p.fittedFrom(from)
	span := p.mean.From(from).Span()
	o.RulesOut = max(o.PerHour.High-min(o.PerHour.Value, 0), p.quantum/span)
	if o.RulesOut <= cmp.Or(p.in.hourlyBudget, p.stable/span) {
		o.Verdict = Stable
	}
	return o
}

// endSteps is the number of steps in the end of a mean life.
func (p *pool) endSteps() int { return max((p.mean.Len()-1)/endParts, 1) }

// leakRate is the slowest growth that is a leak, from an age of the mean life on.
func (p *pool) leakRate(from int) float64 {
	span := p.mean.From(from).Span()
	if p.in.hourlyBudget > 0 {
		return max(p.in.hourlyBudget, p.rounding()/span)
	}
	return p.leak / span
}

// endKeepsPace reports whether a short mean life rises at its end as fast as just before. The
// median life may show that instead, since a first sample that caught a process loading spoils the mean.
func (p *pool) endKeepsPace() bool {
	if p.mean.Len() < fewestAges {
		return false
	}
	last := p.mean.Len() - 1
	middle := last - p.endSteps()
	first := middle - p.endSteps()
	if _, fall := p.mean.From(first).Drawdown(); fall > p.leak {
		return false
	}
	var before, after []float64
	for _, life := range p.aged {
		if life.Len() > last {
			before = append(before, life.Y[middle]-life.Y[first])
			after = append(after, life.Y[last]-life.Y[middle])
		}
	}
	keeps := func(before, after float64) bool {
		return before > 0 && after >= shortLifePace*before && before >= halfPace*after
	}
	return keeps(stat.Mean(before, nil), stat.Mean(after, nil)) || keeps(fit.Median(before), fit.Median(after))
}

// rateFrom is the lives' mean growth per hour from an age on, and the chance that it is really none.
// It goes by how well the lives agree, and takes those that cover most of these ages.
func (p *pool) rateFrom(from int) (rate fit.Interval, doubt float64) {
	window := p.mean.From(from)
	var rates []float64
	for _, life := range p.aged {
		if 2*(life.Len()-from) > window.Len() {
			rates = append(rates, life.From(from).Floor(lifeBlocks).MedianSlope())
		}
	}
	return fit.Mean(rates), fit.DoubtOfRise(rates)
}

func (p *pool) fittedFrom(from int) Outcome {
	rate, _ := p.rateFrom(from)
	rate = rate.Widened(p.quantum / p.mean.From(from).Span())
	return Outcome{PerHour: &rate, Fit: &fit.Line{From: p.mean.T[from], To: p.mean.End()}}
}

// gradualFrom reports whether growth at this rate comes in many rises. If each life took
// one step, or one in each phase, at an age of its own, their mean would be a slope too.
func (p *pool) gradualFrom(from int, rate float64) bool {
	var creep, expected float64
	for i, life := range p.aged {
		if life.Len()-from < fewestAges {
			continue
		}
		start := p.lives[i].T[0]
		window := life.From(from)
		expected += rate * window.Span()
		for _, rest := range p.in.restsEndingIn(start+window.T[0], start+window.End()) {
			cut := window.After(rest.To - start)
			creep += window.Slice(0, cut).Creep()
			window = window.From(cut)
		}
		creep += window.Creep()
	}
	return creep >= pooledGradualShare*expected
}

// levelsOffLater reports whether the lives that outlast the mean one stop growing at this rate.
func (p *pool) levelsOffLater(all []fit.Points, rate float64) bool {
	var rise, hours float64
	for _, life := range all {
		later := life.From(max(life.After(life.T[0]+p.mean.End())-1, 0))
		if later.Len() > 1 {
			rise += later.Floor(lifeBlocks).MedianSlope() * later.Span()
			hours += later.Span()
		}
	}
	return hours >= halfShare*p.mean.Span() && rise < endPace*rate*hours
}

// growsOver reports lives that rise to their end at a rate that would spoil a pass, had one life lasted these hours.
func (p *pool) growsOver(hours float64) bool {
	from := p.mean.Len() - 1 - p.endSteps()
	rate, doubt := p.rateFrom(from)
	shows := rate.Value*p.mean.From(from).Span() > p.quantum/2
	return doubt < risingDoubt && shows && rate.Value > cmp.Or(p.in.hourlyBudget, p.stable/(halfShare*hours))
}

// lineOnLongest moves an outcome's line from the ages of the mean life to the hours of the longest.
func (p *pool) lineOnLongest(o Outcome) *fit.Line {
	life := p.lives[0]
	from := life.T[0] + o.Fit.From
	return &fit.Line{From: from, To: min(life.T[0]+o.Fit.To, life.End()), Value: life.Interpolate(from)}
}
