package trend

import (
	"math"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
)

// This file has the ablation's generated series. Between them they reach every rule.

// family is one kind of generated series.
type family struct {
	count    int
	generate func(seed, i int) labelled
}

var families = []family{
	{2850, func(seed, i int) labelled { return generate(seed, i, false) }},
	{2850, func(seed, i int) labelled { return generate(seed, i, true) }},
	{600, func(seed, i int) labelled { return labelled{subject: randomWalk(seed, i)} }},
	{950, budgetedLog},
	{1000, coarseLog},
	{400, countLog},
	{350, restartedLog},
	{400, logWithTotals},
	{2600, phasedRun},
	{1000, creepingHeap},
	{150, leakBesideBudget},
	{100, leakBehindRelease},
	{50, uncollectedGarbage},
	{100, longRun},
}

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

// budgetedLog has an hourly budget. Growth within the budget is healthy.
func budgetedLog(seed, i int) labelled {
	c := generate(seed, i, false)
	d := newDice(-seed, i)
	if c.perHour == 0 {
		c.Budget = hourly(c.Values[0] * d.scale(0.002, 0.2) / fit.Last(c.Hours))
		return c
	}
	c.Budget = hourly(c.perHour * d.scale(0.3, 3))
	if c.perHour <= c.Budget.PerHour {
		c.perHour = 0
	}
	return c
}

// coarseLog is a few pasted listings, in which a leak may move only a digit or two.
func coarseLog(seed, i int) labelled {
	d := newDice(seed, i)
	c := labelled{subject: memory()}
	c.Anonymous = true
	c.Quantum = []float64{mib, 10 * mib, 100 * mib}[d.IntN(3)]
	base := c.Quantum * d.between(10, 60)
	noise := c.Quantum * d.scale(0.02, 0.5)
	if i%2 == 0 {
		c.perHour = c.Quantum * d.scale(1, 20)
	}
	samples := 4 + d.IntN(14)
	for k := range samples {
		hour := float64(k) / float64(samples-1)
		value := base + c.perHour*hour + noise*d.NormFloat64()
		c.Hours = append(c.Hours, hour)
		c.Values = append(c.Values, c.Quantum*math.Round(value/c.Quantum))
	}
	return c
}

// countLog is a pool of threads that fills and is used in bursts.
func countLog(seed, i int) labelled {
	d := newDice(seed, i)
	c := labelled{subject: memory()}
	c.Metric = catalog.Threads
	pool := settling(d.scale(2, 60), d.between(0.01, 0.3))
	bursts := d.scale(0.3, 10)
	if i%2 == 0 {
		c.perHour = d.scale(16, 300)
	}
	samples := int(d.scale(20, 600))
	for k := range samples {
		hour := float64(k) / float64(samples-1)
		c.Hours = append(c.Hours, hour)
		c.Values = append(c.Values, math.Floor(5+pool(hour)+c.perHour*hour+bursts*d.ExpFloat64()))
	}
	return c
}

// restartedLog has lives of uneven length, which each warm up. If it leaks, all of them do or only the first.
func restartedLog(seed, i int) labelled {
	d := newDice(seed, i)
	c := labelled{subject: memory()}
	c.Resumed = d.oneIn(3)
	warmUp := settling(d.scale(mib, 50*mib), d.scale(0.005, 0.08))
	noise := d.scale(20*kib, mib)
	if i%2 == 0 {
		c.perHour = d.scale(20*mib, 500*mib)
	}
	firstOnly := d.oneIn(3)
	rate := c.perHour
	const perHour = 200
	for life := range 2 + d.IntN(5) {
		if life > 0 {
			c.Restarts = append(c.Restarts, float64(len(c.Hours))/perHour)
		}
		for k := range int(d.scale(8, 300)) {
			age := float64(k) / perHour
			c.Hours = append(c.Hours, float64(len(c.Hours))/perHour)
			c.Values = append(c.Values, math.Round(80*mib+warmUp(age)+rate*age+noise*d.NormFloat64()))
		}
		if firstOnly {
			rate = 0
		}
	}
	return c
}

// logWithTotals counts the processes of one busy stretch between two rests. They fill a cache, or they leak.
func logWithTotals(seed, i int) labelled {
	const processes = 500
	d := newDice(seed, i)
	from := d.between(0.05, 0.2)
	length := d.between(0.3, 0.75)
	progress := func(x float64) float64 { return min(max(x-from, 0)/length, 1) }
	cache := d.scale(100*kib, 8*mib)
	cacheFull := d.between(0.05, 0.6)
	noise := d.scale(4*kib, 600*kib)
	var c labelled
	if i%2 == 0 {
		c.perHour = d.scale(2*mib, 30*mib)
		c.trigger = catalog.Process
		c.perEvent = c.perHour / processes
	}
	c.subject = sampled(int(d.scale(30, 500)), 1, func(x float64) float64 {
		return 50*mib + c.perHour*progress(x) + cache*min(progress(x)/cacheFull, 1) + noise*d.NormFloat64()
	})
	var totals []float64
	for _, hour := range c.Hours {
		totals = append(totals, math.Floor(processes*progress(hour)))
	}
	c.Totals = map[catalog.TriggerName][]float64{catalog.Process: totals}
	return c
}

// phasedRun is a healthy or a leaking agent under a scenario of any length, with some complications.
func phasedRun(seed, i int) labelled {
	d := newDice(-seed, i)
	p := healthyPlan(seed, i/2)
	p.repeats = []int{1, 2, 3, 4, 4, 5, 5, 6, 8, 12}[d.IntN(10)]
	trigger := d.IntN(len(triggers))
	if d.oneIn(6) {
		p.phases = []int{trigger}
	}
	if i%2 == 0 {
		p.leak[trigger] = d.scale(400*kib, 8*mib)
	}
	complicate(d, &p)
	if d.oneIn(12) {
		p = asCounts(p)
	}
	c := p.labelled(trigger)
	if d.oneIn(5) && !p.count {
		addBudget(d, &c)
	}
	if d.oneIn(4) && !p.count {
		c.Retains = triggers[trigger]
	}
	disturbRecord(d, &c.subject, p)
	return c
}

// creepingHeap is a small agent whose heap gains about the least leak as it settles. One in three has a small leak too.
func creepingHeap(seed, i int) labelled {
	d := newDice(seed, i)
	p := fiveMinutes()
	p.repeats = 3 + d.IntN(6)
	length := float64(p.repeats) * p.each()[byTime]
	gain := d.scale(500*kib, 4*mib)
	switch d.IntN(3) {
	case 0: // a high-water mark that bursts of scrapes push up
		var mark float64
		p.noise = func(_ float64, trigger int) float64 {
			if trigger == byScrape {
				mark = max(mark, gain/2*d.ExpFloat64())
			}
			return mark
		}
	case 1: // a few blocks, taken at any time
		blocks := 2 + d.IntN(5)
		for range blocks {
			p.addNoise(stepAt(d.between(0, length), gain/float64(blocks)))
		}
	case 2: // garbage that is collected at most once in the run
		period := d.between(0.6, 2) * length
		p.addNoise(func(seconds float64) float64 { return gain / 2 * math.Mod(seconds/period, 1) })
	}
	trigger := d.IntN(len(triggers))
	if i%3 == 0 {
		p.leak[trigger] = d.scale(250*kib, mib)
		p.addNoise(stepAt(d.between(0.5, 1.5)*length, -p.leak[trigger]*d.between(0.5, 2)))
	}
	return p.labelled(trigger)
}

// leakBesideBudget keeps much for each process, within its budget, and leaks less by a trigger that has none.
func leakBesideBudget(seed, i int) labelled {
	d := newDice(-seed, i)
	p := healthyPlan(seed, i)
	trigger := []int{byTime, byLoad, byScrape}[d.IntN(3)]
	p.leak[byProcess] = d.scale(4*mib, 16*mib)
	p.leak[trigger] = p.leak[byProcess] * d.between(0.1, 0.4)
	c := p.labelled(trigger)
	c.Budget = per(catalog.Process, 3*p.cost(byProcess))
	return c
}

// leakBehindRelease leaks metric series and memory, and once gives back more than it has leaked.
func leakBehindRelease(seed, i int) labelled {
	d := newDice(seed, i)
	p := fiveMinutes()
	p.leak[byProcess] = d.scale(400*kib, 2*mib)
	length := float64(p.repeats) * p.each()[byTime]
	p.addNoise(stepAt(d.between(0.4, 1)*length, -p.leak[byProcess]*d.between(3, 8)))
	c := p.labelled(byProcess)
	c.Retains = catalog.Process
	return c
}

// uncollectedGarbage grows steadily, in a runtime that is known not to have collected yet.
func uncollectedGarbage(seed, i int) labelled {
	size := newDice(seed, i).scale(mib, 20*mib)
	c := labelled{subject: sampled(100, 1, func(x float64) float64 { return 30*mib + size*x })}
	c.Excused = true
	return c
}

// longRun has dozens of repeats. One in two has a leak that comes in rare lumps.
func longRun(seed, i int) labelled {
	d := newDice(-seed, i)
	p := healthyPlan(seed, i/2)
	p.repeats = int(d.scale(15, 80))
	trigger := d.IntN(len(triggers))
	if i%2 == 0 {
		p.leak[trigger] = d.scale(100*kib, mib)
		p.lump = p.leak[trigger] * float64(p.repeats) / d.between(4, 12)
	}
	return p.labelled(trigger)
}

// stepAt is a curve that changes once, by this size.
func stepAt(when, size float64) curve {
	return func(x float64) float64 {
		if x < when {
			return 0
		}
		return size
	}
}

// labelled runs a plan that leaks by this trigger, if at all.
func (p plan) labelled(trigger int) labelled {
	c := labelled{subject: p.run()}
	if p.leak[trigger] > 0 {
		c.trigger = triggers[trigger]
		c.perEvent = p.cost(trigger)
		c.perHour = p.leak[trigger] / p.each()[byTime] * fit.SecondsPerHour
	}
	return c
}

// addNoise adds a curve over the run's seconds to the plan's noise.
func (p *plan) addNoise(extra curve) {
	noise := p.noise
	p.noise = func(seconds float64, trigger int) float64 {
		if noise == nil {
			return extra(seconds)
		}
		return noise(seconds, trigger) + extra(seconds)
	}
}

// complicate adds the behaviour that makes an agent hard to judge.
func complicate(d dice, p *plan) {
	repeat := p.each()[byTime]
	length := float64(p.repeats) * repeat
	size := d.scale(500*kib, 12*mib)
	leak := slices.Max(p.leak[:])
	switch d.IntN(12) {
	case 0: // a cache that fills late
		p.cacheFull = d.between(0.5, 0.95) * float64(p.repeats)
	case 1: // a slow warm-up
		p.addNoise(settling(size, d.between(0.1, 0.4)*length))
	case 2: // a collection that is rarer than the rests
		period := d.between(0.3, 3) * repeat
		p.addNoise(func(seconds float64) float64 { return size * math.Mod(seconds/period, 1) })
	case 3: // one release
		p.addNoise(stepAt(d.between(0.4, 1)*length, -max(leak, 300*kib)*d.scale(0.5, 6)))
	case 4: // an allocator's large blocks
		p.lump = leak * d.scale(0.2, 2)
	case 5: // a last repeat with less load
		p.shortfall = d.between(0.3, 0.8)
	case 6: // memory that outlives the rests
		p.lingers = p.rest + 2
	case 7: // a leak that starts late
		p.onset = d.between(0.2, 0.7) * float64(p.repeats)
	case 8: // a heap that wanders
		var drift float64
		stride := size / 20 * math.Sqrt(p.tick/repeat)
		p.addNoise(func(float64) float64 {
			drift += stride * d.NormFloat64()
			return drift
		})
	}
}

// asCounts turns a plan's bytes into descriptors.
func asCounts(p plan) plan {
	const each = 64 * kib
	p.count = true
	p.noise = nil
	p.base = 50
	for _, amount := range []*float64{&p.firstUse, &p.held, &p.cache, &p.lump} {
		*amount /= each
	}
	for trigger := range p.leak {
		p.leak[trigger] /= each
	}
	return p
}

// addBudget sets a budget near the true cost, or for another trigger. Growth within its own budget is healthy.
func addBudget(d dice, c *labelled) {
	factor := d.scale(0.3, 4)
	switch {
	case c.perHour == 0 && d.oneIn(2):
		c.Budget = hourly(d.scale(mib, 200*mib))
		return
	case c.perHour == 0 || c.trigger != catalog.Process && d.oneIn(3):
		c.Budget = per(catalog.Process, d.scale(100, 50*kib))
		return
	case c.trigger.Describe().Timed:
		c.Budget = hourly(factor * c.perHour)
	default:
		c.Budget = per(c.trigger, factor*c.perEvent)
	}
	if factor >= 1 {
		c.perHour = 0
	}
}

// disturbRecord changes what was recorded of some runs.
func disturbRecord(d dice, s *subject, p plan) {
	n := len(s.Values)
	switch d.IntN(16) {
	case 0: // a restart at the end of a repeat
		cut := n / p.repeats * d.IntN(p.repeats)
		s.Values = slices.Concat(s.Values[:cut], s.Values[:n-cut])
		s.Restarts = []float64{s.Hours[cut]}
		s.Resumed = d.oneIn(3)
	case 1: // samples that are further apart than a rest is long
		for k := range s.Values {
			if k%(2*p.rest+1) != 0 {
				s.Values[k] = math.NaN()
			}
		}
	case 2: // a long last phase, which runs once and has no rests
		s.Rests = s.Rests[:len(p.phases)*((p.repeats+2)/3)]
	}
}

// Tally counts what was right and wrong in some outcomes.
type Tally struct {
	FalseAlarms, FalsePasses, Found, Passed int
	// Named and Misnamed count the leaks whose first named trigger is right and wrong.
	Named, Misnamed int
	// Missed counts the intervals and bounds that exclude the true rate or cost.
	Missed int
	// Miscosted counts the rightly named triggers whose cost is off by more than a quarter.
	Miscosted int
}

func (c labelled) tally() (t Tally) {
	o := c.judge()
	count := func(n *int, happened bool) {
		if happened {
			*n++
		}
	}
	leaks := c.perHour > 0
	count(&t.FalseAlarms, !leaks && o.Verdict == Leak)
	count(&t.FalsePasses, leaks && o.Verdict == Stable)
	count(&t.Found, leaks && o.Verdict == Leak)
	count(&t.Passed, !leaks && o.Verdict == Stable)
	if leaks && len(o.Named) > 0 {
		count(&t.Named, o.Named[0].Trigger == c.trigger)
		costError := math.Abs(o.Named[0].PerEvent.Value - c.perEvent)
		count(&t.Miscosted, o.Named[0].Trigger == c.trigger && costError > c.perEvent/4)
		count(&t.Misnamed, o.Named[0].Trigger != c.trigger)
	}
	misses := func(in fit.Interval, truth float64) bool { return truth < in.Low || truth > in.High }
	for _, cost := range o.Costs {
		count(&t.Missed, cost.Trigger == c.trigger && misses(cost.PerEvent, c.perEvent))
	}
	if leaks && o.Verdict == Leak && o.Costs == nil && c.shape != accelerating {
		count(&t.Missed, misses(*o.PerHour, c.perHour))
	}
	return t
}

// EachTrial generates the corpus of the -seed flag, and gives a way to judge each series.
func EachTrial(visit func(judge func() Tally)) {
	for _, f := range families {
		for i := range f.count {
			visit(f.generate(*seed, i).tally)
		}
	}
}

// Ablate routes every rule's and guard's condition through a function, or through none.
func Ablate(through func(name string, holds bool) bool) { ablate = through }
