package main

import (
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/gpusoak/gpusoak/cmd/internal/cli"
	"github.com/gpusoak/gpusoak/cmd/internal/version"
	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/reports"
	"github.com/gpusoak/gpusoak/scenarios"
)

// soakFlags are the flags that demo, run and watch share.
type soakFlags struct {
	cli.Output
	config           harness.Config
	duration, sample time.Duration // zero keeps the scenario's own
	listen           string        // the address to serve the run at, if any
	resume           string        // the directory of the run to go on with, if any
}

func (f *soakFlags) bind(cmd *cobra.Command) {
	f.bindUngated(cmd)
	f.BindOnly(cmd)
	f.BindBisect(cmd)
}

// bindUngated leaves out the flags that change what decides the exit code, for demo.
func (f *soakFlags) bindUngated(cmd *cobra.Command) {
	f.Bind(cmd, reports.Formats())
	flags := cmd.Flags()
	config := &f.config
	flags.StringVar(&config.Dir, "out", "",
		"the run directory, a new or empty `DIR` (default: a new one under ./"+runsDir+")")
	cli.Duration(cmd, &f.duration, "duration", "fit the run to this length, as 90s, 12h or 3d")
	cli.Duration(cmd, &f.sample, "sample", "time between samples of an agent")
	flags.Uint64Var(&config.Seed, "seed", 0, "repeat the churn of an earlier run, by its seed `N` (default: a new one)")
	flags.StringVar(&f.listen, "listen", "",
		"serve metrics and the report so far at `ADDR`, as :9401; on loopback unless it names a host")
	flags.StringSliceVar(&config.GPUs, "gpu", nil,
		"use only this GPU, by `INDEX|UUID`; may be repeated (default: all that CUDA_VISIBLE_DEVICES allows)")
	flags.StringVar(&config.Driver, "driver", "nvidia", "the `DRIVER`: nvidia, sim or sim:VERSION")
	flags.StringVar(&config.DriverRoot, "driver-root", "",
		"`DIR` under which the NVIDIA driver is installed, such as /run/nvidia/driver")
	bindSimulator(cmd, &config.Faults, &config.SimGPUs)
	cli.Choice(cmd, &config.Runtime, "runtime", "where workers and observers run",
		"auto", "process", "namespace", "docker")
	cli.Complete(cmd, "driver", append([]string{"nvidia"}, simulatedDrivers()...))
}

// prepare applies --duration and --sample to the scenario, and fills in the rest of the config.
func (f *soakFlags) prepare(a *app, cmd *cobra.Command, s *scenarios.Scenario) (err error) {
	if err := errors.Join(f.validateGate(s), f.validateContinue()); err != nil {
		return err
	}
	if f.duration > 0 {
		if err := s.Fit(f.duration); err != nil {
			return err
		}
	}
	if f.sample > 0 {
		s.Sample = f.sample
	}
	config := &f.config
	config.Scenario = s
	config.Version = version.String()
	config.Notice = a.say
	if f.resume != "" {
		if config.Dir != "" {
			return errors.New("--resume names the run directory, so leave --out away")
		}
		config.Dir = f.resume
		config.Resume = true
	}
	if f.Bisect && config.Dir != "" && !config.Resume {
		config.Dir, err = stepDir(config.Dir)
		if err != nil {
			return err
		}
	}
	config.Rerun = append([]string{"gpusoak"}, withoutFlags(a.args, "--out", "--listen", "--continue")...)
	if !cmd.Flags().Changed("seed") {
		config.Seed = uint64(rand.Uint32())
		config.Rerun = withFlag(config.Rerun, "--seed", strconv.FormatUint(config.Seed, 10))
	}
	config.Executable, err = os.Executable()
	return err
}

// validateGate finds what is wrong with --only and --bisect before a run starts.
func (f *soakFlags) validateGate(s *scenarios.Scenario) error {
	return errors.Join(f.Only.Validate(s), validateBisect(&f.Output))
}

// withoutFlags drops the named flags and their values. What follows "--" is left alone.
func withoutFlags(args []string, names ...string) []string {
	var kept []string
	for i := 0; i < len(args); i++ {
		name, _, hasValue := strings.Cut(args[i], "=")
		switch {
		case args[i] == "--":
			return append(kept, args[i:]...)
		case !slices.Contains(names, name):
			kept = append(kept, args[i])
		case !hasValue && name != "--continue":
			i++ // the value is the next argument
		}
	}
	return kept
}

// withFlag adds a flag after the others, and before any "--".
func withFlag(args []string, name, value string) []string {
	at := slices.Index(args, "--")
	if at < 0 {
		at = len(args)
	}
	return slices.Insert(slices.Clone(args), at, name, value)
}
