package run

import (
	"errors"
	"slices"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/scenarios"
)

// The shortest lives that leave a worker enough polls, once it has settled, for
// its listing, its memory and its utilization to be judged.
const (
	listedLife      = 1500 * time.Millisecond
	steadyLife      = 2500 * time.Millisecond
	utilizationLife = 5 * time.Second
)

// chooseChecks gives the scenario's checks, or else those that it gives evidence
// for. The catalog's required checks are always among them, and so is the one that judges an idle budget.
func chooseChecks(s *scenarios.Scenario) ([]string, error) {
	checks := slices.Clone(s.Checks)
	if len(checks) == 0 {
		checks = catalog.ChecksFor(evidenceOf(s))
	}
	if s.IdleBudget > 0 && !slices.Contains(checks, catalog.IdleHolderCheck) {
		// With no job to wait for, the check would judge the whole node, or never pass. That must be asked for.
		if !anyPhase(s, waitsForJob) {
			return nil, errors.New("the idle budget would not be judged, as the scenario makes no idle-holder check: " +
				"give a phase a job with wait: true, or list idle-holder under checks")
		}
		checks = append(checks, catalog.IdleHolderCheck)
	}
	usesGPU := anyPhase(s, hasLoad) || catalog.NeedsNVML(checks)
	if len(s.Agents) == 0 && (slices.Contains(checks, catalog.AgentAliveCheck) || !usesGPU) {
		return nil, errors.New("there is no agent to watch: " +
			"give its command after --, or use --pid, --match, --service, --cgroup, --container or --image")
	}
	for _, check := range catalog.Checks {
		if check.Required && !slices.Contains(checks, check.Name) {
			checks = append(checks, check.Name)
		}
	}
	return checks, nil
}

// evidenceOf says what a scenario gives the checks to look at.
func evidenceOf(s *scenarios.Scenario) catalog.Evidence {
	var evidence catalog.Evidence
	for kind, given := range map[catalog.Evidence]bool{
		catalog.Agents:          len(s.Agents) > 0,
		catalog.AgentsOrWorkers: len(s.Agents) > 0 || anyPhase(s, hasWorkers),
		catalog.AgentFigures:    slices.ContainsFunc(s.Agents, publishesFigures) || hasFigures(s.Inject.Accuracy),
		catalog.GPULoad:         anyPhase(s, hasLoad),
		catalog.Workers:         anyPhase(s, hasWorkers),
		catalog.ListedWorkers:   anyPhase(s, hasListedWorkers),
		catalog.SteadyWorkers:   anyPhase(s, hasSteadyWorkers),
		catalog.SizedWorkers:    anyPhase(s, hasSizedWorkers),
		catalog.BusyWorkers:     anyPhase(s, hasBusyWorkers),
		catalog.MemoryLimits:    anyPhase(s, hasMemoryLimit),
		catalog.InsideVantage:   slices.Contains(s.Vantages, record.Inside),
		catalog.AwaitedJob:      anyPhase(s, waitsForJob),
	} {
		if given {
			evidence |= kind
		}
	}
	return evidence
}

func publishesFigures(a scenarios.Agent) bool { return hasFigures(a.Accuracy) }

func hasFigures(a scenarios.Accuracy) bool {
	isGiven := func(f scenarios.Figure) bool { return f.Metric != "" || f.Pattern != "" }
	return isGiven(a.Memory) || isGiven(a.Utilization)
}

func hasSteadyWorkers(p scenarios.Phase) bool { return len(p.Workers) > 0 && p.Duration >= steadyLife }

func hasListedWorkers(p scenarios.Phase) bool {
	hasSlowChurn := p.Churn != nil && p.Churn.Lifetime >= listedLife && p.Duration >= steadyLife
	return hasSteadyWorkers(p) || hasSlowChurn
}

func hasSizedWorkers(p scenarios.Phase) bool {
	differsFromFirst := func(w scenarios.Worker) bool { return w.Memory != p.Workers[0].Memory }
	return hasSteadyWorkers(p) && slices.ContainsFunc(p.Workers, differsFromFirst)
}

func hasBusyWorkers(p scenarios.Phase) bool {
	if p.UtilizationCap > 0 {
		return true
	}
	workersAreAlone := p.Churn == nil && p.Job == nil
	hasDuty := slices.ContainsFunc(p.Workers, func(w scenarios.Worker) bool { return w.Duty > 0 })
	return workersAreAlone && hasDuty && p.Duration >= utilizationLife
}
