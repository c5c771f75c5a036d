package run

import (
	"context"
	"slices"

	"github.com/gpusoak/gpusoak/scenarios"
)

// detailsPerRun bounds the detail rows of each agent. A report compares the first
// with the last; those in between are for a run that is killed before its end.
const detailsPerRun = 8

// keepRequestingDetails is for a run that has no rests to take the details in.
func (r *runner) keepRequestingDetails(ctx context.Context) {
	planned := r.planned.Duration()
	wait := planned / 4
	for wait > 0 && sleep(ctx, wait) {
		r.watcher.RequestDetail()
		wait = planned / detailsPerRun
	}
}

// requestDetailAtRest takes details at the same point of each repeat, so that they can be compared.
func (s *schedule) requestDetailAtRest(t turn) {
	isComparable := t.repeat > 0 && (s.Scenario.Repeat == 1 || s.endsRepeat(t.index))
	if isComparable && s.record.Now() >= s.nextDetail {
		s.watcher.RequestDetail()
		s.nextDetail = s.record.Now() + s.planned/detailsPerRun
	}
}

// endsRepeat reports whether a phase is the last of those that repeat.
func (s *schedule) endsRepeat(index int) bool {
	return !slices.ContainsFunc(s.Scenario.Phases[index+1:], func(p scenarios.Phase) bool { return !runsOnce(p) })
}
