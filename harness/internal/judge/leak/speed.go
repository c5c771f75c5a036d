package leak

import (
	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend"
)

// inAgentHours restates an outcome for an agent that ran so many times fast. The length of a run stays real time.
func inAgentHours(o trend.Outcome, c Case, speed float64) trend.Outcome {
	if o.PerHour != nil {
		o.PerHour = new(o.PerHour.Times(1 / speed))
	}
	if o.ToLimit != nil {
		o.ToLimit = new(o.ToLimit.Times(speed))
	}
	o.RulesOut /= speed
	for _, costs := range [][]trend.Cost{o.Named, o.Costs} {
		for i, cost := range costs {
			if cost.Trigger == catalog.Time {
				costs[i].PerEvent = cost.PerEvent.Times(1 / speed)
			}
		}
	}
	// For a pass, that is the length which would rule out a slow leak.
	if o.Verdict == trend.Stable && c.Budget.IsZero() {
		o.NeedHours /= speed
		if o.RulesOut <= trend.SlowLeak {
			o.NeedHours = 0
		}
	}
	return o
}
