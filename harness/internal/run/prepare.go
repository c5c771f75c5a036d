package run

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/agentlog"
	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
	"github.com/gpusoak/gpusoak/harness/internal/run/program"
	"github.com/gpusoak/gpusoak/harness/internal/run/trace"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/scenarios"
	"github.com/gpusoak/gpusoak/workloads"
)

// prepare plans the run, opens its edges and fills in the header. Whatever would keep
// the run from working should fail here, before an agent or a worker has started.
func (r *runner) prepare(ctx context.Context, open opener) error {
	s := r.Scenario
	checks, err := chooseChecks(s)
	if err != nil {
		return err
	}
	r.secrets = secretsOf(s)
	r.Notice = oneAtATime(r.Notice)
	r.turns = plan(s)
	if r.Resume {
		if err := r.prepareResume(); err != nil {
			return err
		}
	}
	r.planned = record.MillisOf(lengthOf(s, r.turns))
	r.header = r.newHeader(checks)
	r.readings = newReadings(r.record, &r.header)
	r.record = &follower{recorder: r.readings, header: &r.header}
	preload, err := r.prepareInjection()
	if err != nil {
		return err
	}
	usesGPU := anyPhase(s, hasLoad) || catalog.NeedsNVML(checks)
	launcher := program.Launcher{Executable: r.Executable, Dir: r.Dir, Secrets: r.secrets, Trace: r.helperLock}
	r.edges, err = open(launcher, r.poolConfig(usesGPU, preload))
	if err != nil {
		return err
	}
	if usesGPU {
		if err := r.chooseGPUs(ctx); err != nil {
			return err
		}
	}
	if anyPhase(s, hasWorkers) {
		if err := r.checkGPUsForHAMi(ctx); err != nil {
			return err
		}
		if err := r.chooseRuntime(ctx); err != nil {
			return err
		}
	}
	for _, p := range programs(s) {
		if err := r.launcher.Require(ctx, *p, usesGPU); err != nil {
			return err
		}
	}
	if err := r.findAgents(ctx); err != nil {
		return err
	}
	if err := r.prepareActions(); err != nil {
		return err
	}
	if !r.Resume {
		r.noticeSlowestLeak()
	}
	r.noticePlan()
	return nil
}

// poolConfig is nil when the run needs no driver, no Docker and no tracer.
func (r *runner) poolConfig(usesGPU bool, preload string) *workloads.Config {
	needsDriver := usesGPU || r.Sim != nil || r.DriverRoot != ""
	if !needsDriver && !needsDocker(r.Scenario) && !slices.ContainsFunc(r.Scenario.Agents, trace.Applies) {
		return nil
	}
	return &workloads.Config{
		Executable: r.Executable,
		Sim:        r.Sim,
		DriverRoot: r.DriverRoot,
		Preload:    preload,
		Hold:       r.helperLock,
		Output:     &agentlog.Shared{Path: r.workersLog(), Secrets: r.secrets},
	}
}

// workersLog is the path of what the workers and the inside observer print. There is no
// file until they print something, and a resumed run adds to that of its earlier part.
func (r *runner) workersLog() string {
	name := "workers"
	// An agent's log is named after it, and must hold nothing else.
	for slices.ContainsFunc(r.Scenario.Agents, func(a scenarios.Agent) bool { return a.Name == name }) {
		name += "_"
	}
	return filepath.Join(r.Dir, record.LogDir, name+".log")
}

// noticeSlowestLeak says how slow a leak a long run can find, while the user can still change its length.
func (r *runner) noticeSlowestLeak() {
	const longRun = 2 * time.Minute
	const typicalAgent = 100 * catalog.MiB
	s := r.Scenario
	hasPlainAgent := slices.ContainsFunc(s.Agents, func(a scenarios.Agent) bool { return !trace.Applies(a) })
	if s.Length() < longRun || !hasPlainAgent || !slices.Contains(r.header.Checks, catalog.LeakCheck) {
		return
	}
	judged := judgedLength(s)
	perHour := trend.Reach(judged.Hours(), int(judged/s.Sample), typicalAgent)
	if perHour > 0 {
		r.Notice(fmt.Sprintf("this run of %s can find a leak of roughly %s/h or faster in a quiet agent of %s; "+
			"a slower one needs a longer run",
			words.Hours(s.Length().Hours()), words.Bytes(perHour), words.Bytes(float64(typicalAgent))))
	}
}

// newHeader lacks the GPUs, the runtime, the agents and the time, which are added as they become known.
func (r *runner) newHeader(checks []string) record.Header {
	s := r.Scenario
	header := record.Header{
		Gpusoak:   r.Version,
		Scenario:  s.Name,
		Seed:      r.Seed,
		Rerun:     r.secrets.MaskAll(r.Rerun),
		Simulated: r.Sim != nil,
		Node:      nodeFacts(),
		// To the simulated driver, our PID namespace is the first.
		Nested:     r.Sim == nil && proc.System.Namespace(os.Getpid()) != proc.InitialNamespace,
		Setup:      r.setup(),
		Sample:     record.MillisOf(s.Sample),
		Planned:    r.planned,
		Grace:      record.MillisOf(s.Grace),
		IdleBudget: float64(s.IdleBudget),
		Vantages:   append([]string{record.Host}, s.Vantages...),
		Checks:     checks,
		Ignore:     s.Ignore,
	}
	for _, accepted := range s.Accept {
		header.Accept = append(header.Accept, record.Acceptance(accepted))
	}
	return header
}

func (r *runner) setup() record.Setup {
	workDir, _ := os.Getwd() // without one, the run resumes wherever it is asked to
	setup := record.Setup{WorkDir: r.secrets.Mask(workDir), DriverRoot: r.DriverRoot, EnforceLimit: r.EnforceLimit}
	if r.Sim != nil {
		setup.SimVersion = r.Sim.Version
		setup.SimFaults = r.Sim.Faults
		setup.SimGPUs = r.Sim.GPUs
	} else if version, err := os.ReadFile("/sys/module/nvidia/version"); err == nil {
		setup.Module = strings.TrimSpace(string(version))
	}
	return setup
}

func (r *runner) chooseRuntime(ctx context.Context) error {
	choice, err := r.pool.Choose(ctx, r.Runtime, lastingContainers(r.Scenario)...)
	if err != nil {
		return err
	}
	r.header.Runtime = choice.Runtime
	notice := "runtime: " + choice.Runtime
	if choice.Detail != "" {
		notice += " (" + choice.Detail + ")"
	}
	for _, refusal := range choice.Refused {
		notice += "; " + refusal.Error()
	}
	r.Notice(notice)
	return nil
}
