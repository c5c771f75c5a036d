package sites

import (
	"maps"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
)

// fewestRounds is how many repeats must have been read at each rest to tell their phases apart.
const fewestRounds = 2

// counter reads the triggers' totals at a reading.
type counter struct {
	triggers []catalog.TriggerName
	pollCall string
}

func newCounter(end reading, pollCall string) counter {
	c := counter{triggers: []catalog.TriggerName{catalog.Time}}
	c.triggers = append(c.triggers, slices.Sorted(maps.Keys(end.Totals))...)
	// An action may have taken that name.
	if pollCall != "" && !slices.Contains(c.triggers, catalog.Poll) {
		c.triggers = append(c.triggers, catalog.Poll)
		c.pollCall = pollCall
	}
	return c
}

func (c counter) mark(g growth, at int) fit.Mark {
	r := g.heap.readings[at]
	mark := fit.Mark{Floor: g.floor[at]}
	for _, trigger := range c.triggers {
		total := r.Totals[trigger]
		switch {
		case trigger == catalog.Time:
			total = r.At.Seconds()
		case trigger == catalog.Poll && c.pollCall != "":
			total = r.Polls[c.pollCall]
		}
		mark.Totals = append(mark.Totals, total)
	}
	return mark
}

// findTriggers goes by the phases. Without them, or for steps, each trigger that had events is a candidate.
func findTriggers(g growth, pollCall string, isInNVML bool) (named, candidates []trend.Cost) {
	c := newCounter(g.heap.readings[g.last], pollCall)
	if rounds := c.rounds(g); len(rounds) >= fewestRounds && g.shape == Steady {
		return trend.Attribute(rounds, c.triggers, min(g.blockSize(), g.gainSince(g.from)/fewestSteps))
	}
	whole := c.mark(g, g.last).Since(c.mark(g, g.from))
	for i, trigger := range c.triggers {
		events := whole.Events[i]
		if events < fewestSteps {
			continue
		}
		cost := trend.Cost{Trigger: trigger, PerEvent: g.perSecond.Times(whole.Events[fit.Clock] / events)}
		if trigger == catalog.Poll && isInNVML {
			return []trend.Cost{cost}, nil
		}
		candidates = append(candidates, cost)
	}
	// Polls come with time, and say more.
	if slices.ContainsFunc(candidates, func(cost trend.Cost) bool { return cost.Trigger == catalog.Poll }) {
		candidates = slices.DeleteFunc(candidates, func(cost trend.Cost) bool { return cost.Trigger == catalog.Time })
	}
	if len(candidates) == 1 {
		return candidates, nil
	}
	return nil, candidates
}

// rounds has the change from rest to rest, for each repeat that was read at all of its rests and at the one before.
func (c counter) rounds(g growth) (rounds fit.Rounds) {
	byRepeat := map[int][]fit.Change{}
	before := -1
	for i := g.from; i < len(g.heap.readings); i++ {
		r := g.heap.readings[i]
		if !r.atRest {
			continue
		}
		if before >= 0 && r.Repeat > 0 && r.Repeat-g.heap.readings[before].Repeat <= 1 {
			byRepeat[r.Repeat] = append(byRepeat[r.Repeat], c.mark(g, i).Since(c.mark(g, before)))
		}
		before = i
	}
	phases := 0
	for _, changes := range byRepeat {
		phases = max(phases, len(changes))
	}
	for _, repeat := range slices.Sorted(maps.Keys(byRepeat)) {
		if len(byRepeat[repeat]) == phases {
			rounds = append(rounds, byRepeat[repeat])
		}
	}
	return rounds
}
