package checks

import (
	"fmt"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

// Advice that the checks of a limiter share.
const (
	seeWorkersLog = "what the limiter printed is in " + record.LogDir + "/workers.log."
	seeRunValid   = "See the run-valid finding."
)

// nameGPU writes a GPU as nvidia-smi numbers it.
func nameGPU(gpu result.GPU) string { return fmt.Sprintf("GPU %d", gpu.Index) }

// advice says what to do about the worst GPU of a trial that failed.
func (c *capTrials) advice(t *capTrial) string {
	switch t.worst[0].outcome {
	case capOvershoots:
		return "The limiter acts, but loosely: check that inject sets it to this cap, " +
			"or accept the overshoot with cap_tolerance."
	case capStarves:
		return "Check that inject sets the limiter to this cap; " + seeWorkersLog
	case capKills:
		return "Make the limiter work with a plain CUDA program first; " + seeWorkersLog
	}
	acts := func(r *capRepeat) bool { return r.outcome == capHolds || r.outcome == capOvershoots }
	if at := slices.IndexFunc(t.worst, acts); at >= 0 {
		return fmt.Sprintf("The limiter does act on %s, so check its settings for each device, "+
			"and that it watches the GPU that it limits; %s", t.worst[at].gpuName(), seeWorkersLog)
	}
	return c.ignoredAdvice()
}

// ignoredAdvice goes by the PIDs that NVML gives where the workers are, since a
// limiter must find its process among the utilization samples.
func (c *capTrials) ignoredAdvice() string {
	const checkSettings = "that inject loads the limiter and sets it to this cap; " + seeWorkersLog
	vantage := record.Host
	if hadVantage(c.run, record.Inside) {
		vantage = record.Inside
	}
	seen := c.namespaces.vantages.at(vantage)
	list := seen.list.namespace()
	samples := seen.samples.namespace()
	switch {
	case contradict(list, samples):
		const format = "In this run the workers' NVML gave %s PIDs in its process list and %s PIDs in its " +
			"utilization samples, so a limiter that joins the two sees no load. %s"
		return fmt.Sprintf(format, list, samples, splitNamespaces.advice(c.run))
	case samples == noNamespace:
		return "In this run NVML's utilization samples never named a worker, " +
			"so a limiter that reads them sees no load. " +
			unknownFaultAdvice(c.run)
	case list == state.HostNamespace && samples == list && vantage == record.Inside:
		return "In this run NVML gave host PIDs inside the container, where a limiter cannot look for its own PID. " +
			"If it allows for that, check " + checkSettings
	case list == samples && list != unknownNamespace:
		return "In this run NVML's process list and its samples gave the same PIDs, " +
			"so namespaces are not the cause. Check " + checkSettings
	case !slices.Contains(c.run.Header().Vantages, vantage):
		return "Add vantages: [inside], to see whether NVML's calls answer in different PID namespaces, " +
			"which blinds a limiter. Also check " + checkSettings
	}
	return "This run could not tell whether NVML's calls answer in different PID namespaces, which blinds a limiter: " +
		"run driver-check. Also check " + checkSettings
}
