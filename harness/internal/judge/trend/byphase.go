package trend

import (
	"maps"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
)

// PhaseGrowth is what one pass through a repeated phase leaves, from the rest before it to the rest after it.
type PhaseGrowth struct {
	Name   string
	Growth fit.Interval
}

// byPhase takes the mean of the repeats after the first. It needs a count of one or more.
func (r repeats) byPhase(quantum float64) []PhaseGrowth {
	passes := map[int][]float64{}
	names := map[int]string{}
	for k := r.base() + 1; k < len(r.marks); k++ {
		phase := r.rests[k].Phase
		passes[phase] = append(passes[phase], r.marks[k].Floor-r.marks[k-1].Floor)
		names[phase] = r.rests[k].Name
	}
	var all []PhaseGrowth
	for _, phase := range slices.Sorted(maps.Keys(passes)) {
		rounding := quantum / float64(len(passes[phase]))
		all = append(all, PhaseGrowth{Name: names[phase], Growth: fit.Mean(passes[phase]).Widened(rounding)})
	}
	return all
}

// contradicted reports a trigger that cannot have this cost: there is a phase in
// which its events would have left plain growth, and in no round did.
func (a *account) contradicted(trigger int) bool {
	// The parts of a log's rounds are no phases, and one round may be still by chance.
	if len(a.in.Rests) == 0 || len(a.rounds) == 1 {
		return false
	}
	cost := a.costs[trigger].Value
	passes := float64(len(a.in.Rests)) / float64(len(a.rounds[0]))
	for phase := range a.rounds[0] {
		var expected float64
		still := 0
		for _, round := range a.rounds {
			due := cost * round[phase].Events[trigger]
			expected += due
			if round[phase].Growth < restPace*due {
				still++
			}
		}
		// Growth of under one digit in each pass can fall into other phases every time.
		visible := expected >= max(contradictingSteps*a.margins.hidden(), passes*a.quantum)
		if visible && still == len(a.rounds) {
			return true
		}
	}
	return false
}
