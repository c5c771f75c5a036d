package trend

import (
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
	"github.com/gpusoak/gpusoak/harness/internal/series"
)

// allowForSpill changes the rounds of an agent that finishes an action's work after it has answered,
// as one with a queue does. That growth spills into the idle phase which follows, where it would be put
// down to time. But it stops early in that phase, so it goes to the action. If it outlasts the phase,
// it still pauses in each repeat, which growth by time does not. Only whole rounds can be trusted then.
func (p *phased) allowForSpill(rounds fit.Rounds) fit.Rounds {
	for phase := range p.phases {
		before := (phase + p.phases - 1) % p.phases
		switch {
		case !p.hasAction(before, rounds) || p.hasAction(phase, rounds):
		case p.growsOnlyAtFirst(phase):
			moveGrowth(rounds, phase, before)
		case p.growsMuch(phase, rounds) && p.pausesInEachRepeat():
			return rounds.Pooled()
		}
	}
	return rounds
}

func (p *phased) growsMuch(phase int, rounds fit.Rounds) bool {
	growth := fit.Median(growthOf(phase, rounds)) * float64(len(rounds))
	return growth > max(p.rounding(), spilledShare*rounds.Total().Growth)
}

// pausesInEachRepeat reports growth that comes in many rises, with a long gap among them.
func (p *phased) pausesInEachRepeat() bool {
	for k := p.base(); k+p.phases < len(p.rests); k += p.phases {
		repeat := p.samples.Slice(p.samples.Index(p.rests[k].From), p.samples.Index(p.rests[k+p.phases].From))
		if series.Rises(repeat.Y) < steadyRises || longestPause(repeat) < pauseShare*repeat.Span() {
			return false
		}
	}
	return true
}

// longestPause is the most hours from one rise to the next, or to either end.
func longestPause(samples fit.Points) (longest float64) {
	rose := samples.T[0]
	for i := 1; i < samples.Len(); i++ {
		longest = max(longest, samples.T[i]-rose)
		if samples.Y[i] > samples.Y[i-1] {
			rose = samples.T[i]
		}
	}
	return longest
}

// moveGrowth leaves each round's total as it was.
func moveGrowth(rounds fit.Rounds, from, to int) {
	for _, round := range rounds {
		round[to].Growth += round[from].Growth
		round[from].Growth = 0
	}
}

func (p *phased) hasAction(phase int, rounds fit.Rounds) bool {
	return rounds.Exercised().Any(func(trigger int) bool {
		return !p.in.triggers[trigger].Name.IsBuiltIn() && rounds[0][phase].Events[trigger] > 0
	})
}

// growsOnlyAtFirst reports a phase that every time rises more than once, and is still from its middle
// to the end of its rest. A leak by time that comes in lumps could miss that part, but not like this.
func (p *phased) growsOnlyAtFirst(phase int) bool {
	for k := p.base() + 1 + phase; k < len(p.marks); k += p.phases {
		middle := p.samples.Index((p.rests[k-1].To + p.rests[k].From) / 2)
		early := p.samples.Slice(p.samples.Index(p.rests[k-1].From), middle)
		late := p.samples.Slice(middle, max(middle, p.samples.After(p.rests[k].To)))
		growth := p.marks[k].Floor - p.marks[k-1].Floor
		if series.Rises(early.Y) < 2 || late.Len() < 2 || growth <= p.rounding() {
			return false
		}
		if fit.Last(late.Y)-late.Min() > restPace*growth*late.Span()/early.Span() {
			return false
		}
	}
	return true
}
