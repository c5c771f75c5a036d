package run

import (
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/scenarios"
)

func anyPhase(s *scenarios.Scenario, is func(scenarios.Phase) bool) bool {
	return slices.ContainsFunc(s.Phases, is)
}

func runsOnce(p scenarios.Phase) bool { return p.Warmup || p.Once }

func hasWorkers(p scenarios.Phase) bool {
	return len(p.Workers) > 0 || p.Churn != nil || testsLimit(p)
}

// testsLimit reports whether a phase has workers of its own that try the injected limiter.
func testsLimit(p scenarios.Phase) bool { return p.UtilizationCap > 0 || hasMemoryLimit(p) }

func hasMemoryLimit(p scenarios.Phase) bool { return p.MemoryLimit > 0 }

func hasLoad(p scenarios.Phase) bool { return hasWorkers(p) || p.Job != nil }

func waitsForJob(p scenarios.Phase) bool { return p.Job != nil && p.Job.Wait }

// launches reports whether an agent or a job names something for gpusoak to start.
func launches(p scenarios.Program) bool { return len(p.Command) > 0 || p.Image != "" }

// programs lists everything of the user's that the scenario may launch.
func programs(s *scenarios.Scenario) []*scenarios.Program {
	var all []*scenarios.Program
	for i := range s.Agents {
		all = append(all, &s.Agents[i].Program)
	}
	for _, phase := range s.Phases {
		if phase.Job != nil {
			all = append(all, &phase.Job.Program)
		}
	}
	return all
}

func needsDocker(s *scenarios.Scenario) bool {
	return slices.ContainsFunc(programs(s), func(p *scenarios.Program) bool { return p.Image != "" }) ||
		slices.ContainsFunc(s.Agents, func(a scenarios.Agent) bool { return a.Container != "" && a.Pod == "" })
}

// lastingContainers names those that live as long as the run. They start before
// it does, or a slow engine would take its time out of a phase.
func lastingContainers(s *scenarios.Scenario) []string {
	names := []string{""} // the workers' main one
	if slices.Contains(s.Vantages, record.Neighbour) {
		names = append(names, neighbourContainer)
	}
	for _, phase := range s.Phases {
		for _, w := range phase.Workers {
			if !slices.Contains(names, w.Container) {
				names = append(names, w.Container)
			}
		}
	}
	return names
}
