package run

import (
	"slices"
	"time"

	"github.com/gpusoak/gpusoak/scenarios"
)

// shortestRerun is the least that is run again of a phase that was cut off, so
// that its load has the time to start and be judged.
const shortestRerun = time.Minute

// turn is one time through one phase.
type turn struct {
	index  int // of the phase in the scenario
	repeat int // from 1; 0 for a phase that runs once
	length time.Duration
	again  bool // it is a warm-up that is repeated for a resumed run's new agents
}

// plan lists the turns of a whole run, in order.
func plan(s *scenarios.Scenario) (turns []turn) {
	for repeat := 0; repeat <= s.Repeat; repeat++ {
		for index, phase := range s.Phases {
			if runsOnce(phase) == (repeat == 0) {
				turns = append(turns, turn{index: index, repeat: repeat, length: phase.Duration})
			}
		}
	}
	return turns
}

// planResumed lists the turns that are left of a run that was cut off after it had
// spent reached.length in that turn. The new agents first go through the earlier warm-ups.
func planResumed(s *scenarios.Scenario, reached turn) (turns []turn) {
	all := plan(s)
	at := slices.IndexFunc(all, func(t turn) bool { return t.index == reached.index && t.repeat == reached.repeat })
	at = max(0, at)
	for _, done := range all[:at] {
		if s.Phases[done.index].Warmup {
			done.again = true
			turns = append(turns, done)
		}
	}
	cut := &all[at]
	phase := s.Phases[cut.index]
	mustRunWhole := phase.Warmup || phase.Job != nil || testsLimit(phase)
	if !mustRunWhole {
		cut.length = max(cut.length-reached.length, min(cut.length, shortestRerun))
	}
	return append(turns, all[at:]...)
}

// lengthOf is how long the turns take with their rests, or zero when a job decides that.
func lengthOf(s *scenarios.Scenario, turns []turn) (length time.Duration) {
	for _, t := range turns {
		if waitsForJob(s.Phases[t.index]) {
			return 0
		}
		length += t.length + s.Rest
	}
	return length
}

// judgedLength is the length of a whole run without its warm-ups.
func judgedLength(s *scenarios.Scenario) time.Duration {
	judged := s.Length()
	for _, phase := range s.Phases {
		if phase.Warmup {
			judged -= phase.Duration
		}
	}
	return judged
}
