package trend

import (
	"math"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
	"github.com/gpusoak/gpusoak/harness/internal/series"
)

// The triggers of a plan, as indexes of triggers and events.
const (
	byTime = iota
	byLoad
	byProcess
	byScrape
)

var triggers = [...]catalog.TriggerName{catalog.Time, catalog.Load, catalog.Process, catalog.Scrape}

// events holds a number for each trigger.
type events [len(triggers)]float64

// plan is a phased run, and an agent's behaviour in it.
type plan struct {
	repeats     int
	phases      []int   // the trigger that each phase exercises
	tick        float64 // seconds between samples
	phase, rest int     // in samples
	processes   float64 // in each churn phase
	shortfall   float64 // the share of its load and processes that the last repeat lacks

	base      float64
	leak      events  // growth in each repeat, by trigger
	onset     float64 // repeats before the leak starts
	lump      float64 // the allocator's block; zero is a page
	firstUse  float64 // the step that each phase adds once
	held      float64 // during a phase
	lingers   int     // samples for which held memory outlives its phase
	cache     float64 // fills with the events of cacheBy, in cacheFull repeats
	cacheBy   int
	cacheFull float64
	// noise is added to each sample, given its seconds and its phase's trigger.
	noise func(seconds float64, trigger int) float64
	count bool
}

var everyPhase = []int{byTime, byLoad, byProcess, byScrape}

// fiveMinutes is a quiet agent under the usual short scenario.
func fiveMinutes() plan {
	return plan{repeats: 5, phases: everyPhase, tick: 1, phase: 11, rest: 4, processes: 100, base: 45*mib + 4*kib}
}

// pace is the events in one sample of a phase; a rest is like the idle phase.
func (p plan) pace(trigger int) events {
	e := events{byTime: p.tick, byScrape: 1}
	switch trigger {
	case byLoad:
		e[byLoad] = 0.6 * p.tick
	case byProcess:
		e[byLoad] = 0.15 * p.tick
		e[byProcess] = p.processes / float64(p.phase)
	case byScrape:
		e[byScrape] = 20
	}
	return e
}

// each is the events in one repeat.
func (p plan) each() (total events) {
	for _, trigger := range p.phases {
		for j := range total {
			total[j] += float64(p.phase)*p.pace(trigger)[j] + float64(p.rest)*p.pace(byTime)[j]
		}
	}
	return total
}

// cost is the true growth for each event of a trigger.
func (p plan) cost(j int) float64 { return p.leak[j] / p.each()[j] }

// kept is the memory that the agent holds for good after these events.
func (p plan) kept(totals, each events) float64 {
	var leaked float64
	for j, growth := range p.leak {
		if growth != 0 {
			leaked += growth * max(totals[j]-p.onset*each[j], 0) / each[j]
		}
	}
	if p.lump > 0 {
		leaked = p.lump * math.Floor(leaked/p.lump)
	}
	if p.cache > 0 {
		leaked += p.cache * min(totals[p.cacheBy]/each[p.cacheBy]/p.cacheFull, 1)
	}
	return p.base + leaked
}

func (p plan) run() subject {
	s := memory()
	var totals events
	var firstUses float64
	quantum := 4.0 * kib
	holding := 0 // samples for which held memory stays
	each := p.each()
	if p.count {
		s.Metric = catalog.Descriptors
		quantum = 1
	}
	sample := func(trigger int) {
		inLast := len(s.Rests) >= (p.repeats-1)*len(p.phases)
		for j, n := range p.pace(trigger) {
			if inLast && (j == byLoad || j == byProcess) {
				n *= 1 - p.shortfall
			}
			totals[j] += n
		}
		value := p.kept(totals, each) + firstUses
		holding--
		if trigger != byTime {
			holding = p.lingers + 1
		}
		if holding > 0 {
			value += p.held
		}
		if p.noise != nil {
			value += p.noise(totals[byTime], trigger)
		}
		s.Hours = append(s.Hours, totals[byTime]/fit.SecondsPerHour)
		s.Values = append(s.Values, quantum*math.Round(value/quantum))
	}
	for repeat := 1; repeat <= p.repeats; repeat++ {
		for k, trigger := range p.phases {
			if repeat == 1 {
				firstUses += p.firstUse
			}
			for range p.phase {
				sample(trigger)
			}
			from := (totals[byTime] + p.tick/2) / fit.SecondsPerHour
			for range p.rest {
				sample(byTime)
			}
			s.Rests = append(s.Rests, series.Rest{
				From: from, To: fit.Last(s.Hours), Phase: k, Repeat: repeat,
				Totals: map[catalog.TriggerName]float64{
					catalog.Load: totals[byLoad], catalog.Process: totals[byProcess], catalog.Scrape: totals[byScrape],
				},
			})
		}
	}
	return s
}

// heaps are kinds of noise that a healthy runtime adds.
var heaps = []func(d dice, p plan) func(float64, int) float64{
	func(dice, plan) func(float64, int) float64 { return nil },
	// Jitter, as from a scavenger.
	func(d dice, _ plan) func(float64, int) float64 {
		sd := d.scale(10*kib, 200*kib)
		return func(float64, int) float64 { return sd * d.NormFloat64() }
	},
	// Garbage that is collected about once in each rest.
	func(d dice, p plan) func(float64, int) float64 {
		height := d.scale(200*kib, 2*mib)
		period := d.between(0.4, 1) * float64(p.rest) * p.tick
		return func(seconds float64, _ int) float64 { return height * math.Mod(seconds/period, 1) }
	},
	// A high-water mark, which scrapes push the most.
	func(d dice, _ plan) func(float64, int) float64 {
		spread := d.scale(100*kib, 600*kib)
		mark := 0.0
		return func(_ float64, trigger int) float64 {
			peak := spread * d.NormFloat64()
			if trigger == byScrape {
				peak += spread
			}
			mark = max(mark, peak)
			return mark
		}
	},
}

// healthyPlan draws a short run of an agent that does all that a healthy one may.
func healthyPlan(seed, i int) plan {
	d := newDice(seed, i)
	p := plan{
		repeats: 4 + d.IntN(2), phases: everyPhase, tick: 1, phase: 10 + d.IntN(13), rest: 3 + d.IntN(3),
		processes: d.between(40, 200), base: d.scale(15*mib, 150*mib),
		firstUse: d.scale(50*kib, 8*mib), held: d.scale(100*kib, 30*mib), lingers: d.IntN(2),
		cache: d.scale(100*kib, 16*mib), cacheBy: d.IntN(len(triggers)), cacheFull: d.between(0.3, 1.8),
	}
	if d.IntN(2) == 0 {
		p.tick = 0.1
		p.phase = 25 + d.IntN(20)
		p.rest = 5 + d.IntN(6)
	}
	p.noise = heaps[i%len(heaps)](d, p)
	return p
}
