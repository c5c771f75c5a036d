package trend

import (
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
)

// Refill says that the growth of one phase was put down to another.
type Refill struct{ Seen, Caused string }

// allowForRefill changes the rounds of a metric that an allocator caches. What one phase leaks
// is first taken from the cache, and shows only when another phase needs those blocks again. Such growth comes
// as that phase begins, however many events follow. It goes to the one other phase that grows by
// itself. If there is no such phase its cause is unknown, and only whole rounds can be trusted.
func (p *phased) allowForRefill(rounds fit.Rounds) (fit.Rounds, *Refill) {
	if !p.in.metric.Cached || len(rounds[0]) == 1 {
		return rounds, nil
	}
	var refilling, growing []int
	for phase := range p.phases {
		switch {
		case p.refills(phase, rounds):
			refilling = append(refilling, phase)
		case fit.Median(growthOf(phase, rounds)) > 0:
			growing = append(growing, phase)
		}
	}
	if len(refilling) == 0 {
		return rounds, nil
	}
	if len(growing) != 1 {
		return rounds.Pooled(), nil
	}
	for _, phase := range refilling {
		moveGrowth(rounds, phase, growing[0])
	}
	name := func(phase int) string { return p.rests[p.base()+1+phase].Name }
	return rounds, &Refill{Seen: name(refilling[0]), Caused: name(growing[0])}
}

func growthOf(phase int, rounds fit.Rounds) (growth []float64) {
	for _, round := range rounds {
		growth = append(growth, round[phase].Growth)
	}
	return growth
}

// refills reports a phase of many events whose growth comes at its start.
func (p *phased) refills(phase int, rounds fit.Rounds) bool {
	var early, all float64
	for k := p.base() + 1 + phase; k < len(p.marks); k += p.phases {
		began := p.rests[k-1].To
		from := p.samples.Index(began + refillShare*(p.rests[k].From-began))
		to := p.samples.After(p.rests[k].To)
		if to-from < FewestSamples {
			return false
		}
		early += p.samples.Slice(from, to).Min() - p.marks[k-1].Floor
		all += p.marks[k].Floor - p.marks[k-1].Floor
	}
	total := rounds.Total()
	hasManyEvents := rounds.Exercised().Any(func(trigger int) bool {
		var events float64
		for _, round := range rounds {
			events += round[phase].Events[trigger]
		}
		isOwn := !p.in.triggers[trigger].Timed && 2*events > total.Events[trigger]
		return isOwn && events >= refillEvents*float64(p.count())
	})
	return hasManyEvents && all > p.rounding() && all-early < restPace*all
}
