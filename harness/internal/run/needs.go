package run

import (
	"errors"
	"slices"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/scenarios"
)

// The shortest lives that leave a worker enough polls, once it has settled,
// for its listing and for its utilization to be judged.
const (
	listedLife      = 1500 * time.Millisecond
	steadyLife      = 2500 * time.Millisecond
	utilizationLife = 5 * time.Second
)

func anyPhase(s *scenarios.Scenario, is func(scenarios.Phase) bool) bool {
	return slices.ContainsFunc(s.Phases, is)
}

func hasWorkers(p scenarios.Phase) bool {
	return len(p.Workers) > 0 || p.Churn != nil || p.UtilizationCap > 0
}

func hasLoad(p scenarios.Phase) bool { return hasWorkers(p) || p.Job != nil }

func waitsForJob(p scenarios.Phase) bool { return p.Job != nil && p.Job.Wait }

func hasAccuracy(a scenarios.Agent) bool {
	memory, utilization := a.Accuracy.Memory, a.Accuracy.Utilization
	return memory.Metric+memory.Pattern+utilization.Metric+utilization.Pattern != ""
}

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
		names = append(names, neighbourBox)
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

// chooseChecks gives the scenario's checks, or those that its phases give
// evidence for. Run-valid is always one: without it no pass would mean anything.
func chooseChecks(s *scenarios.Scenario) ([]string, error) {
	checks := slices.Clone(s.Checks)
	if len(checks) == 0 {
		checks = evidenced(s)
	}
	if len(s.Agents) == 0 && (slices.Contains(checks, catalog.AgentAliveCheck) || !anyPhase(s, hasLoad) && !catalog.NeedsNVML(checks)) {
		return nil, errors.New("there is no agent to watch: give its command after --, or use --pid, --match, --container or --image")
	}
	if !slices.Contains(checks, catalog.RunValidCheck) {
		checks = append(checks, catalog.RunValidCheck)
	}
	return checks, nil
}

func evidenced(s *scenarios.Scenario) []string {
	steady := func(p scenarios.Phase) bool { return len(p.Workers) > 0 && p.Duration >= steadyLife }
	listed := anyPhase(s, func(p scenarios.Phase) bool {
		return steady(p) || p.Churn != nil && p.Churn.Lifetime >= listedLife && p.Duration >= steadyLife
	})
	// Workers of different sizes tell a wrong figure from the context's overhead.
	sized := anyPhase(s, func(p scenarios.Phase) bool {
		return steady(p) && slices.ContainsFunc(p.Workers, func(w scenarios.Worker) bool { return w.Memory != p.Workers[0].Memory })
	})
	busy := anyPhase(s, func(p scenarios.Phase) bool {
		return p.UtilizationCap > 0 || p.Duration >= utilizationLife && p.Churn == nil && p.Job == nil &&
			slices.ContainsFunc(p.Workers, func(w scenarios.Worker) bool { return w.Duty > 0 })
	})
	var checks []string
	for _, check := range []struct {
		name     string
		evidence bool
	}{
		{catalog.LeakCheck, len(s.Agents) > 0 || anyPhase(s, hasWorkers)},
		{catalog.AgentAliveCheck, len(s.Agents) > 0},
		{catalog.AgentAccuracyCheck, slices.ContainsFunc(s.Agents, hasAccuracy)},
		{catalog.PIDListedCheck, listed},
		{catalog.PIDNamespaceCheck, listed && slices.Contains(s.Vantages, record.Inside)},
		{catalog.ProcessMemoryCheck, sized},
		{catalog.DeviceMemoryCheck, anyPhase(s, steady)},
		{catalog.UtilizationCheck, busy},
		{catalog.MemoryReleaseCheck, anyPhase(s, hasWorkers)},
		{catalog.IdleHolderCheck, anyPhase(s, waitsForJob)},
		{catalog.DriverHealthCheck, anyPhase(s, hasLoad)},
	} {
		if check.evidence {
			checks = append(checks, check.name)
		}
	}
	return checks
}
