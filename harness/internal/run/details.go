package run

import (
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/watch"
	"github.com/gpusoak/gpusoak/scenarios"
)

// requestDetailAtRest takes details at the same point of a repeat, so that they can be compared.
// They are spaced by half of the time that has passed, so a long run has few, wherever it stops.
func (s *schedule) requestDetailAtRest(t turn) {
	isComparable := t.repeat > 0 && (s.Scenario.Repeat == 1 || s.endsRepeat(t.index))
	now := s.record.Now()
	if isComparable && now >= s.nextDetail {
		s.watcher.RequestDetail()
		s.nextDetail = now + min((now-s.stored.lastTime)/2, record.MillisOf(watch.LongestDetailGap))
	}
}

// endsRepeat reports whether a phase is the last of those that repeat.
func (s *schedule) endsRepeat(index int) bool {
	return !slices.ContainsFunc(s.Scenario.Phases[index+1:], func(p scenarios.Phase) bool { return !runsOnce(p) })
}

// isWarmingUp reports whether a warm-up is under way, whose growth no detail is to show.
func (r *runner) isWarmingUp() bool {
	stage := r.stage.Load()
	return stage != nil && stage.Warmup
}
