package run

import (
	"slices"
	"time"

	"github.com/gpusoak/gpusoak/scenarios"
)

// shortestRerun is the least that is run again of a phase that was cut off, so
// that its load has the time to start and be judged.
const shortestRerun = time.Minute

// pass is one time through one phase.
type pass struct {
	index, repeat int
	length        time.Duration
	again         bool // a warm-up that an earlier segment has been through
}

// plan lists the passes of a whole run, in order.
func plan(s *scenarios.Scenario) (passes []pass) {
	for repeat := 0; repeat <= s.Repeat; repeat++ {
		for index, phase := range s.Phases {
			if once := phase.Warmup || phase.Once; once == (repeat == 0) {
				passes = append(passes, pass{index: index, repeat: repeat, length: phase.Duration})
			}
		}
	}
	return passes
}

// planRest lists the passes that are left of a run that had spent reached.length
// in that pass. The new agents go through the warm-ups before it first.
func planRest(s *scenarios.Scenario, reached pass) (passes []pass) {
	all := plan(s)
	at := max(0, slices.IndexFunc(all, func(p pass) bool { return p.index == reached.index && p.repeat == reached.repeat }))
	for _, done := range all[:at] {
		if done.again = true; s.Phases[done.index].Warmup {
			passes = append(passes, done)
		}
	}
	// A warm-up, a job and a cap's trial are of use only whole.
	if cut, phase := &all[at], s.Phases[all[at].index]; !phase.Warmup && phase.Job == nil && phase.UtilizationCap == 0 {
		cut.length = max(cut.length-reached.length, min(cut.length, shortestRerun))
	}
	return append(passes, all[at:]...)
}

// lengthOf is how long the passes take with their rests, or zero when a job decides that.
func lengthOf(s *scenarios.Scenario, passes []pass) (length time.Duration) {
	for _, p := range passes {
		if waitsForJob(s.Phases[p.index]) {
			return 0
		}
		length += p.length + s.Rest
	}
	return length
}
