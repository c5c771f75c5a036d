package run

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/scenarios"
	"github.com/gpusoak/gpusoak/workloads"
)

const (
	// pollSlack allows for a poll that comes late, or takes a while.
	pollSlack = 1500 * time.Millisecond
	// startsPerSecond is a little under the four processes that a real GPU starts. A number
	// of workers that every repeat reaches gives the agent the same peak each time.
	startsPerSecond = 3
	// A worker's context takes contextBytes of the GPU, and the worker hostBytes of the node.
	contextBytes = 530 * catalog.MiB
	hostBytes    = 200 * catalog.MiB
	// Fitted workers take at most one such part of a GPU's free memory, and of the node's memory.
	gpuParts, hostParts = 2, 4
	// mostFitted workers at once are enough to show a leak in a few repeats.
	mostFitted = 64

	// A churn phase ends on a poll if it holds from fewestPolls to mostPolls. With fewer, that
	// would change its length too much. With more, the last one matters little.
	fewestPolls, mostPolls = 0.75, 4
)

// slowAgent is the agent to fit the load to. Only the leak check gains by that.
func (s *schedule) slowAgent() slowPoller {
	if !slices.Contains(s.header.Checks, catalog.LeakCheck) {
		return slowPoller{}
	}
	return s.follower.slowest()
}

// fitChurn gives the pace at which the slowest agent sees each worker. It never gives less than was asked for.
func (s *schedule) fitChurn(phase scenarios.Phase) workloads.Pace {
	asked := workloads.Pace{Parallel: phase.Churn.Parallel, Lifetime: phase.Churn.Lifetime}
	agent := s.slowAgent()
	if agent.period <= asked.Lifetime {
		return asked
	}
	fitted := workloads.Pace{
		Lifetime: (agent.period + pollSlack).Round(time.Second / 2),
		// The driver makes one context at a time, and NVML's calls wait behind all that are queued.
		Starting: max(1, asked.Parallel),
	}
	filling := fitted.Lifetime
	if phase.Duration > 0 {
		filling = min(filling, phase.Duration)
	}
	rate := min(float64(phase.Churn.Rate), startsPerSecond)
	wanted := int(math.Ceil(rate * filling.Seconds()))
	fitted.Parallel = max(asked.Parallel, min(wanted, s.roomForWorkers(phase)))
	s.announceFit(agent, fitted)
	return fitted
}

// roomForWorkers is how many churned workers fit beside a phase's steady ones.
func (s *schedule) roomForWorkers(phase scenarios.Phase) int {
	if slices.ContainsFunc(s.header.Node.GPUs, isExclusive) {
		return 0
	}
	free := s.follower.freeBytes() / gpuParts
	for _, steady := range phase.Workers {
		free -= int64(steady.Memory) + contextBytes
	}
	onGPUs := free / (int64(phase.Churn.Memory) + contextBytes) * int64(len(s.gpus))
	onHost := s.header.Node.MemoryBytes / hostParts / hostBytes
	return int(min(onGPUs, onHost, mostFitted))
}

// announceFit says nothing of a lifetime within a quarter of the last, as the estimate of a period wavers.
func (s *schedule) announceFit(agent slowPoller, fitted workloads.Pace) {
	if (fitted.Lifetime - s.announced).Abs() <= s.announced/4 {
		return
	}
	s.announced = fitted.Lifetime
	const format = "polls about every %s, so churned workers now live %s, up to %d at once"
	period := words.Seconds(agent.period.Seconds())
	text := fmt.Sprintf(format, period, words.Seconds(fitted.Lifetime.Seconds()), fitted.Parallel)
	s.event(record.ChurnFitted, agent.name, text)
	s.Notice(agent.name + " " + text + "; the run may end up to " + period + " from its planned time")
}

// endOnPoll moves the end of a churn phase to just after the nearest poll of a slow agent. Workers
// that start after the phase's last poll would end unseen, and in a short phase that can be all of them.
func (s *schedule) endOnPoll(phase scenarios.Phase, length time.Duration) time.Duration {
	agent := s.slowAgent()
	if phase.Churn == nil || phase.Job != nil || agent.lastPoll == 0 || agent.period <= phase.Churn.Lifetime {
		return length
	}
	polls := float64(phase.Duration) / float64(agent.period)
	if polls < fewestPolls || polls > mostPolls {
		return length
	}
	afterLast := (agent.lastPoll - s.record.Now()).Duration() + pollSlack
	fitted := afterLast + (length - afterLast).Round(agent.period)
	// The workers need time to start.
	if fitted < phase.Duration/2 {
		fitted += agent.period
	}
	return fitted
}
