package catalog

import "slices"

// The checks, as they are spelled in records, results and scenario files.
const (
	LeakCheck          = "leak"
	AgentAliveCheck    = "agent-alive"
	AgentLimitCheck    = "agent-limit"
	AgentPageCheck     = "agent-page"
	AgentAccuracyCheck = "agent-accuracy"
	PIDListedCheck     = "pid-listed"
	PIDNamespaceCheck  = "pid-namespace"
	ProcessMemoryCheck = "process-memory"
	DeviceMemoryCheck  = "device-memory"
	UtilizationCheck   = "utilization"
	MemoryLimitCheck   = "memory-limit"
	MemoryReleaseCheck = "memory-release"
	IdleHolderCheck    = "idle-holder"
	DriverHealthCheck  = "driver-health"
	NVMLCallsCheck     = "nvml-calls"
	RunValidCheck      = "run-valid"
)

// Evidence is a set of things that a scenario gives the checks to look at.
type Evidence uint

// The kinds of evidence.
const (
	// Agents is at least one agent.
	Agents Evidence = 1 << iota
	// AgentsOrWorkers is an agent, or workers, which bring an observer that can leak.
	AgentsOrWorkers
	// AgentFigures is an agent that publishes per-process figures.
	AgentFigures
	// GPULoad is workers or a job.
	GPULoad
	// Workers is workers of any kind.
	Workers
	// ListedWorkers live long enough for NVML to list them.
	ListedWorkers
	// SteadyWorkers last for a whole phase, which is long enough for their memory to be read.
	SteadyWorkers
	// SizedWorkers are steady and differ in size, which tells a wrong figure from the context's overhead.
	SizedWorkers
	// BusyWorkers have a known duty, and the GPU to themselves for long enough to measure it.
	BusyWorkers
	// MemoryLimits is a phase that tests a limit of GPU memory.
	MemoryLimits
	// InsideVantage is an observer in the workers' container.
	InsideVantage
	// AwaitedJob is a job whose end the run waits for.
	AwaitedJob
	// OnRequest is never given, so a check that needs it is made only when a scenario lists it.
	OnRequest
)

// Check describes a check.
type Check struct {
	Name string
	// Needs is the evidence that a scenario must give for the check to be made by default.
	Needs Evidence
	// NVML is set when the check needs the driver's answers, and so a GPU and an observer.
	NVML bool
	// Required checks are made in every run, and a scenario cannot accept their findings.
	Required bool
	// With names a check that brings this one with it. Brought that way, it needs no subject.
	With string
}

// Checks is in the order of a report.
var Checks = []Check{
	{Name: LeakCheck, Needs: AgentsOrWorkers},
	{Name: AgentAliveCheck, Needs: Agents},
	{Name: AgentLimitCheck, Needs: Agents, With: AgentAliveCheck},
	{Name: AgentPageCheck, Needs: Agents, With: AgentAliveCheck},
	{Name: AgentAccuracyCheck, Needs: AgentFigures, NVML: true},
	{Name: PIDListedCheck, Needs: ListedWorkers, NVML: true},
	{Name: PIDNamespaceCheck, Needs: ListedWorkers | InsideVantage, NVML: true},
	{Name: ProcessMemoryCheck, Needs: SizedWorkers, NVML: true},
	{Name: DeviceMemoryCheck, Needs: SteadyWorkers, NVML: true},
	{Name: UtilizationCheck, Needs: BusyWorkers, NVML: true},
	{Name: MemoryLimitCheck, Needs: MemoryLimits, NVML: true},
	{Name: MemoryReleaseCheck, Needs: Workers, NVML: true},
	{Name: IdleHolderCheck, Needs: AwaitedJob, NVML: true},
	{Name: DriverHealthCheck, Needs: GPULoad, NVML: true},
	{Name: NVMLCallsCheck, Needs: OnRequest, NVML: true},
	{Name: RunValidCheck, Required: true},
}

// ChecksFor names the checks that the evidence is enough for, apart from those that another brings with it.
func ChecksFor(given Evidence) []string {
	var names []string
	for _, check := range Checks {
		if check.Needs&given == check.Needs && check.With == "" {
			names = append(names, check.Name)
		}
	}
	return names
}

// NeedsNVML reports whether any of the named checks needs the driver's answers.
func NeedsNVML(names []string) bool {
	return slices.ContainsFunc(Checks, func(check Check) bool {
		return check.NVML && slices.Contains(names, check.Name)
	})
}
