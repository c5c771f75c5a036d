package run

import (
	"context"
	"debug/elf"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/judge/trend"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/internal/run/proc"
	"github.com/gpusoak/gpusoak/harness/internal/run/program"
	"github.com/gpusoak/gpusoak/harness/internal/run/watch"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/scenarios"
	"github.com/gpusoak/gpusoak/workloads"
)

// prepare finds every reason not to begin, and fills in the header.
func (r *run) prepare(ctx context.Context) error {
	s := r.Scenario
	checks, err := chooseChecks(s)
	if err != nil {
		return err
	}
	r.launcher = program.Launcher{Executable: r.Executable, Dir: r.Dir, Secrets: secretsOf(s), Trace: r.trace}
	if r.Resume {
		if err := r.sameScenario(); err != nil {
			return err
		}
		r.Seed = r.stored.Header.Seed
		r.recall()
	}
	r.planned = record.MillisOf(lengthOf(s, r.passes))
	r.describe(checks)
	preload, err := r.prepareInjection()
	if err != nil {
		return err
	}
	gpu := anyPhase(s, hasLoad) || catalog.NeedsNVML(checks)
	if gpu || r.Sim != nil || r.DriverRoot != "" || needsDocker(s) {
		r.pool, err = workloads.Open(workloads.Config{Executable: r.Executable, Sim: r.Sim, DriverRoot: r.DriverRoot, Preload: preload, Hold: r.trace})
		if err != nil {
			return err
		}
		r.launcher.Pool = r.pool
	}
	if gpu {
		if err := r.chooseGPUs(ctx); err != nil {
			return err
		}
	}
	if anyPhase(s, hasWorkers) {
		if err := r.chooseRuntime(ctx); err != nil {
			return err
		}
	}
	for _, p := range programs(s) {
		if err := r.launcher.Require(ctx, *p, gpu); err != nil {
			return err
		}
	}
	if err := r.findAgents(ctx); err != nil {
		return err
	}
	if !r.Resume {
		r.foretell()
	}
	return nil
}

// foretell says how slow a leak a long run can find, while its length can still be changed.
func (r *run) foretell() {
	const long, typicalAgent = 2 * time.Minute, 100 << 20
	s := r.Scenario
	judged := s.Length()
	for _, phase := range s.Phases {
		if phase.Warmup {
			judged -= phase.Duration
		}
	}
	if s.Length() < long || len(s.Agents) == 0 || !slices.Contains(r.header.Checks, catalog.LeakCheck) {
		return
	}
	if reach := trend.Reach(judged.Hours(), int(judged/s.Sample), typicalAgent); reach > 0 {
		r.Notice(fmt.Sprintf("this run of %s can find a leak of roughly %s/h or faster in a quiet agent of %s; a slower one needs a longer run",
			words.Hours(s.Length().Hours()), words.Bytes(reach), words.Bytes(float64(typicalAgent))))
	}
}

func (r *run) describe(checks []string) {
	s := r.Scenario
	r.header = record.Header{
		Gpusoak: r.Version, Scenario: s.Name, Seed: r.Seed, Rerun: r.launcher.Secrets.MaskAll(r.Rerun),
		Simulated: r.Sim != nil, Node: nodeFacts(), Sample: record.MillisOf(s.Sample), Planned: r.planned,
		Grace: record.MillisOf(s.Grace), Vantages: append([]string{record.Host}, s.Vantages...), Checks: checks, Ignore: s.Ignore,
		// The simulated driver's first namespace is ours.
		Nested: r.Sim == nil && proc.System.Namespace(os.Getpid()) != proc.InitialNamespace,
	}
	setup := &r.header.Setup
	setup.DriverRoot, setup.EnforceLimit = r.DriverRoot, r.EnforceLimit
	dir, _ := os.Getwd() // without one, the run resumes wherever it is asked to
	if setup.WorkDir = r.launcher.Secrets.Mask(dir); r.Sim != nil {
		setup.SimVersion, setup.SimFaults, setup.SimGPUs = r.Sim.Version, r.Sim.Faults, r.Sim.GPUs
	} else if version, err := os.ReadFile("/sys/module/nvidia/version"); err == nil {
		setup.Module = strings.TrimSpace(string(version))
	}
	for _, accepted := range s.Accept {
		r.header.Accept = append(r.header.Accept, record.Acceptance(accepted))
	}
}

// prepareInjection checks the library, since the loader only warns of one that
// it cannot load, and the run would then pass without it.
func (r *run) prepareInjection() (preload string, err error) {
	inject := r.Scenario.Inject
	r.injected = program.Entries(inject.Env)
	if inject.Preload == "" {
		return "", nil
	}
	if preload, err = filepath.Abs(inject.Preload); err != nil {
		return "", err
	}
	if strings.ContainsAny(preload, ": ") {
		return "", fmt.Errorf("preload %q: the loader cannot take a path with a space or a colon", preload)
	}
	library, err := elf.Open(preload)
	if err != nil {
		return "", fmt.Errorf("preload %s is not a shared library that can be read: %w", preload, err)
	}
	defer library.Close()
	if library.Type != elf.ET_DYN {
		return "", fmt.Errorf("preload %s is not a shared library", preload)
	}
	r.injected = append(r.injected, "LD_PRELOAD="+preload)
	return preload, nil
}

func (r *run) chooseRuntime(ctx context.Context) error {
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

func (r *run) findAgents(ctx context.Context) (err error) {
	specs := slices.Clone(r.Scenario.Agents)
	for i := range specs {
		if specs[i].Budget == (scenarios.Budget{}) {
			specs[i].Budget = r.Scenario.Budget
		}
	}
	r.watcher = watch.New(r.launcher, r.Scenario.Sample)
	if r.watcher.EnforceLimit = r.EnforceLimit; r.Resume {
		err = r.watcher.FindAgain(ctx, specs, r.stored.Header.Agents)
	} else {
		err = r.watcher.Find(ctx, specs)
	}
	if err != nil {
		return err
	}
	r.header.Agents = r.watcher.Agents()
	if anyPhase(r.Scenario, hasLoad) {
		r.watcher.Blind = r.blind
	}
	return nil
}

// blind says why an agent cannot see the run's GPU processes, if it cannot.
func (r *run) blind(spec scenarios.Agent, pid int) string {
	attached := len(spec.Command) == 0 && spec.Image == ""
	switch {
	case attached && r.Sim != nil:
		return "was started without the simulated driver, so it sees none of the load; let gpusoak launch it"
	case spec.PIDNamespace == "workers" && anyPhase(r.Scenario, outsideMainContainer):
		return "shares the PID namespace of the workers' main container, and some of the load runs outside it"
	case spec.PIDNamespace == "own", attached && proc.System.Depth(pid) > proc.System.Depth(os.Getpid()):
		return "has a PID namespace of its own, from which current drivers list no other process; give it the host's"
	}
	return ""
}

func outsideMainContainer(p scenarios.Phase) bool {
	return p.Job != nil || p.Churn != nil && p.Churn.Containers == "each" ||
		len(p.Workers) > 0 && !slices.ContainsFunc(p.Workers, func(w scenarios.Worker) bool { return w.Container == "" })
}
