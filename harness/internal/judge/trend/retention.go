package trend

import (
	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend/fit"
)

// retention is the evidence for retentionRules. One release of older memory can
// cancel minutes of a leak, and from memory alone that looks like a garbage
// collector. When the agent is known to keep something for each event of a
// trigger, that doubt is gone, so its memory is judged again without the jumps.
type retention struct {
	trigger catalog.TriggerName
	// withoutJumps is the zero outcome unless there was cause to judge again.
	withoutJumps Outcome
}

func newRetention(o Outcome, samples fit.Points, in *input) retention {
	r := retention{trigger: in.retains}
	if o.Verdict == Inconclusive && in.retains != "" {
		r.withoutJumps = judgePhased(samples.WithoutJumps(jumpSteps*in.metric.Margins.Step), in)
		r.withoutJumps.Level = samples.Level()
	}
	return r
}

func (r retention) growsBySameTrigger() bool {
	named := r.withoutJumps.Named
	return len(named) == 1 && named[0].Trigger == r.trigger
}

func (r retention) measured() Outcome { return r.withoutJumps }
