package main

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/gpusoak/gpusoak/cmd/internal/cli"
	"github.com/gpusoak/gpusoak/cmd/kubectl-gpusoak/internal/plan"
	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/scenarios"
	"github.com/gpusoak/gpusoak/workloads/sim"
)

// defaultHold lets a run that was left on a Friday be collected on Monday.
const defaultHold = 4 * 24 * time.Hour

// soakFlags say what every node runs.
type soakFlags struct {
	given            plan.Plan
	agents           cli.Agents
	duration, sample time.Duration
	seed             uint64
	runtime, driver  string
	faults           []string
	simGPUs          int
}

func (f *soakFlags) bind(cmd *cobra.Command) {
	flags := cmd.Flags()
	p := &f.given
	flags.StringVar(&p.Name, "name", "",
		"the run's `NAME`, for status, collect and clean (default: from the scenario's)")
	flags.IntVar(&p.Parallel, "parallel", 10, "soak at most `N` nodes at a time")
	cli.Duration(cmd, &p.Hold, "hold", "how long a pod keeps a record that nobody collects (default 4d)")
	flags.StringVar(&p.KeepOnNode, "keep-on-node", "",
		"write each record under its node's `DIR`, such as /var/lib/gpusoak, where it outlasts an eviction")
	flags.StringVar(&p.Image, "image", "", "the image, by a `REF` that the nodes can pull, with gpusoak on its PATH")
	cli.Choice(cmd, &p.PullPolicy, "image-pull-policy", "when a node pulls the image", "IfNotPresent", "Always",
		"Never")
	flags.StringArrayVar(&p.PullSecrets, "image-pull-secret", nil,
		"pull with the namespace's secret `NAME`; may be repeated")
	flags.StringVar(&p.RuntimeClass, "runtime-class", "",
		"get the GPUs through the runtime class `NAME`: all of them and unreserved, unless --gpus is given")
	flags.StringVar(&p.Resource, "gpu-resource", "nvidia.com/gpu", "the `RESOURCE` as which nodes offer GPUs")
	cli.Duration(cmd, &f.duration, "duration", "fit each node's run to this length, as 90s, 12h or 3d")
	cli.Duration(cmd, &f.sample, "sample", "time between samples of an agent")
	flags.Uint64Var(&f.seed, "seed", 0,
		"repeat the churn of an earlier run, by its seed `N` (default: a new one, the same on every node)")
	cli.Choice(cmd, &f.runtime, "runtime",
		"where workers run; auto takes namespace, which needs SYS_ADMIN, only for a scenario with containers",
		"auto", "namespace", "process")
	flags.StringVar(&f.driver, "driver", "nvidia", "the `DRIVER`: nvidia, sim or sim:VERSION")
	flags.StringVar(&p.DriverRoot, "driver-root", "",
		"mount the node's `DIR`, such as /run/nvidia/driver, where the runtime gives pods no driver libraries")
	flags.StringSliceVar(&f.faults, "fault", nil, "plant the fault `NAME` in the simulated driver; may be repeated")
	flags.IntVar(&f.simGPUs, "sim-gpus", 0, "give the simulated driver `N` GPUs (default 1)")
	drivers := []string{"nvidia", "sim"}
	for _, version := range sim.Versions() {
		drivers = append(drivers, "sim:"+version)
	}
	cli.Complete(cmd, "driver", drivers)
	cli.Complete(cmd, "fault", sim.Faults())
	f.agents.BindCluster(cmd)
}

// scenario loads the scenario and applies the flags to it.
func (f *soakFlags) scenario(name string, command []string) (*scenarios.Scenario, error) {
	s, err := scenarios.Load(name)
	if err == nil {
		err = f.agents.Apply(s, command)
	}
	if err == nil && f.duration > 0 {
		err = s.Fit(f.duration)
	}
	if err != nil {
		return nil, err
	}
	s.Sample = cmp.Or(f.sample, s.Sample)
	return s, nil
}

// check finds the mistakes that would otherwise show only on the nodes.
func (f *soakFlags) check(cmd *cobra.Command, s *scenarios.Scenario) error {
	p := &f.given
	if !cmd.Flags().Changed("name") {
		p.Name = plan.NewName(s.Name)
	}
	if !cmd.Flags().Changed("seed") {
		f.seed = uint64(rand.Uint32())
	}
	config := harness.Config{
		Scenario:   s,
		Dir:        ".",
		Executable: "gpusoak",
		Driver:     f.driver,
		DriverRoot: p.DriverRoot,
		Faults:     f.faults,
		SimGPUs:    f.simGPUs,
	}
	all := []error{plan.CheckName(p.Name), plan.Check(s), config.Validate()}
	switch {
	case p.Image == "":
		all = append(all, errors.New("--image is needed: make image builds one, to push where the nodes can pull it"))
	case strings.ContainsFunc(p.Image, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }):
		all = append(all, fmt.Errorf("--image %q is not an image reference", p.Image))
	}
	all = append(all, checkNodeDir("--driver-root", p.DriverRoot), checkNodeDir("--keep-on-node", p.KeepOnNode))
	if p.Parallel < 1 {
		all = append(all, errors.New("--parallel must be at least 1"))
	}
	// Kubernetes keeps names with no domain for itself, so this cannot be cpu or memory.
	if !strings.Contains(p.Resource, "/") {
		all = append(all,
			fmt.Errorf("--gpu-resource %q is not a device's resource: write it like nvidia.com/gpu", p.Resource))
	}
	return errors.Join(all...)
}

func checkNodeDir(flag, dir string) error {
	if dir != "" && !path.IsAbs(dir) {
		return fmt.Errorf("%s %q is a directory of the nodes, and so must start with /", flag, dir)
	}
	return nil
}

func (f *soakFlags) simulated() bool { return strings.HasPrefix(f.driver, "sim") }

// plan makes the run's plan, without its nodes.
func (f *soakFlags) plan(namespace string, s *scenarios.Scenario) *plan.Plan {
	p := f.given
	p.Namespace = namespace
	p.Created = time.Now().UTC()
	p.Scenario = s.Name
	p.Hold = cmp.Or(p.Hold, defaultHold)
	p.Needs = plan.NeedsOf(s)
	endsWithJob := func(phase scenarios.Phase) bool {
		return phase.Job != nil && phase.Job.Wait && phase.Duration == 0
	}
	if !slices.ContainsFunc(s.Phases, endsWithJob) {
		p.Length = s.Length()
	}
	if f.runtime != "auto" {
		p.Needs.Namespaces = f.runtime == "namespace"
	}
	p.Args = []string{"--seed", strconv.FormatUint(f.seed, 10)}
	for _, fault := range f.faults {
		p.Args = append(p.Args, "--fault", fault)
	}
	if f.simGPUs > 0 {
		p.Args = append(p.Args, "--sim-gpus", strconv.Itoa(f.simGPUs))
	}
	return &p
}
