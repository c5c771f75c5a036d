package checks

import (
	"fmt"

	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
)

// Each function here gives a reason to withhold a pass because part of the run went unseen, or no reason.

// seriousGaps takes the plural noun for the samples that the gaps are in.
func seriousGaps(run *state.Run, samples string, gaps state.Gaps) reason {
	if gaps.Samples == 0 {
		return reason{"there are no " + samples, seeEvents}
	}
	if float64(gaps.Total) <= state.SeriousShare*float64(run.Now()) {
		return reason{}
	}
	return reason{
		fmt.Sprintf("%s are missing for %s of the run's %s (the longest gap is %s)",
			samples, duration(gaps.Total), duration(run.Now()), duration(gaps.Longest)),
		"See the run's events; or the node was overloaded, or gpusoak was stopped.",
	}
}

func pollsMissing(run *state.Run, vantage string) reason {
	return seriousGaps(run, "polls of NVML at the "+vantage+" vantage", run.PollGaps(vantage))
}

// samplesEndEarly takes the time of a subject's last sample.
func samplesEndEarly(run *state.Run, latest record.Millis) reason {
	if !run.EndedEarly(latest) {
		return reason{}
	}
	why := fmt.Sprintf("its samples end after %s of the run's %s", duration(latest), duration(run.Now()))
	return reason{why, seeEvents}
}

// pollsEndEarly is for a check of how the run left the GPU. The last poll that it
// could judge must be of the run's last stage, or nearly.
func pollsEndEarly(run *state.Run, latest record.Millis) reason {
	if latest+state.ShortestGap >= run.StageStart() {
		return reason{}
	}
	return reason{"the last poll of NVML came " + duration(run.Now()-latest) + " before the run's end", seeEvents}
}

func treeUnseen(agent *state.Agent) reason {
	why := agent.Status().Unseen
	if why == "" {
		return reason{}
	}
	return reason{"some of its processes could not be sampled (" + why + ")", "Remove that cause, and run it again."}
}
