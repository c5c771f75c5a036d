package checks

import (
	"fmt"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/judge/leak"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

const (
	// warmUpParts makes the first tenth of a plan the time that its author allowed for a program to settle.
	warmUpParts = 10
	// longestWarmUp is three hours, in which a Prometheus fills its head block. Few programs take longer.
	longestWarmUp = record.Millis(3 * 3_600_000)
	// startParts leaves out the first tenth of a run, in which a program loads.
	startParts = 10
)

// excuseCutOff makes growth inconclusive if the run has seen only what may be a warm-up: it was
// cut off, or is still going, early in its plan. A record does not say how old an attached
// program is, so any may be fresh. A case that already has an excuse keeps it.
func excuseCutOff(run *state.Run, judged *leak.Case) {
	planned := run.Header().Planned
	allowed := min(planned/warmUpParts, longestWarmUp)
	if run.Complete() || run.Now() >= allowed || judged.Excuse != "" || beyondWarmUp(judged) {
		return
	}
	judged.Excuse = fmt.Sprintf("it grew, but was watched for only %s of the planned %s, and may still be warming up",
		duration(run.Now()), duration(planned))
	judged.Remedy = fmt.Sprintf("Let the run go on for %s or more.", duration(allowed))
}

// beyondWarmUp reports growth that needs no longer run: it ended in an unplanned restart or
// at the limit, or its last half alone added as much as the program started with.
func beyondWarmUp(judged *leak.Case) bool {
	values := judged.Values
	n := len(values)
	if n == 0 {
		return false
	}
	restarted := len(judged.Restarts) > 0 && !judged.Resumed && !judged.Recycled
	start := slices.Min(values[n/startParts:])
	lateRise := values[n-1] - slices.Min(values[n/2:])
	return restarted || leak.AtLimit(values[n-1], judged.Limit) || lateRise > start
}

func stoppedInWarmUp(run *state.Run) bool {
	phase, _ := run.LatestPhase()
	return phase.Warmup && !run.Complete()
}
