package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/gpusoak/gpusoak/cmd/internal/cli"
	"github.com/gpusoak/gpusoak/cmd/internal/version"
	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports"
	"github.com/gpusoak/gpusoak/scenarios"
	"github.com/gpusoak/gpusoak/workloads/sim"
)

const runsDir = "gpusoak-runs"

// soakFlags are those that demo, run and watch share.
type soakFlags struct {
	output
	config           harness.Config
	duration, sample time.Duration
	listen, resume   string
}

func (f *soakFlags) bind(cmd *cobra.Command) {
	f.Bind(cmd, reports.Formats())
	flags, c := cmd.Flags(), &f.config
	flags.StringVar(&c.Dir, "out", "", "the run directory, a new or empty `DIR` (default: a new one under ./"+runsDir+")")
	cli.Duration(cmd, &f.duration, "duration", "fit the run to this length, as 90s, 12h or 3d")
	cli.Duration(cmd, &f.sample, "sample", "time between samples of an agent")
	flags.Uint64Var(&c.Seed, "seed", 0, "repeat the churn of an earlier run, by its seed `N` (default: a new one)")
	flags.StringVar(&f.listen, "listen", "", "serve metrics and the report so far at `ADDR`, as :9400; on loopback unless it names a host")
	flags.StringSliceVar(&c.GPUs, "gpu", nil, "use only this GPU, by `INDEX|UUID`; may be repeated (default: all that CUDA_VISIBLE_DEVICES allows)")
	flags.StringVar(&c.Driver, "driver", "nvidia", "the `DRIVER`: nvidia, sim or sim:VERSION")
	flags.StringVar(&c.DriverRoot, "driver-root", "", "`DIR` under which the NVIDIA driver is installed, such as /run/nvidia/driver")
	flags.StringSliceVar(&c.Faults, "fault", nil, "plant the fault `NAME` in the simulated driver; may be repeated")
	flags.IntVar(&c.SimGPUs, "sim-gpus", 0, "give the simulated driver `N` GPUs (default 1)")
	cli.Choice(cmd, &c.Runtime, "runtime", "where workers and observers run", "auto", "process", "namespace", "docker")
	drivers := []string{"nvidia", "sim"}
	for _, version := range sim.Versions() {
		drivers = append(drivers, "sim:"+version)
	}
	cli.Complete(cmd, "driver", drivers)
	cli.Complete(cmd, "fault", sim.Faults())
}

// prepare fits the scenario and completes the config.
func (f *soakFlags) prepare(a *app, cmd *cobra.Command, s *scenarios.Scenario) (err error) {
	if f.duration > 0 {
		if err := s.Fit(f.duration); err != nil {
			return err
		}
	}
	if f.sample > 0 {
		s.Sample = f.sample
	}
	c := &f.config
	c.Scenario, c.Version, c.Notice = s, version.String(), a.say
	if f.resume != "" {
		if c.Dir != "" {
			return errors.New("--resume names the run directory, so leave --out away")
		}
		c.Dir, c.Resume = f.resume, true
	}
	c.Rerun = append([]string{"gpusoak"}, withoutFlags(a.args, "--out", "--listen")...)
	if !cmd.Flags().Changed("seed") {
		c.Seed = uint64(rand.Uint32())
		c.Rerun = withFlag(c.Rerun, "--seed", strconv.FormatUint(c.Seed, 10))
	}
	c.Executable, err = os.Executable()
	return err
}

// withoutFlags drops flags that take a value, from before any "--".
func withoutFlags(args []string, names ...string) []string {
	var kept []string
	for i := 0; i < len(args); i++ {
		name, _, joined := strings.Cut(args[i], "=")
		switch {
		case args[i] == "--":
			return append(kept, args[i:]...)
		case !slices.Contains(names, name):
			kept = append(kept, args[i])
		case !joined:
			i++
		}
	}
	return kept
}

func withFlag(args []string, name, value string) []string {
	at := slices.Index(args, "--")
	if at < 0 {
		at = len(args)
	}
	return slices.Insert(slices.Clone(args), at, name, value)
}

// soak runs a config and saves its reports. It gives a result whenever there is
// one, even beside an error.
func (a *app) soak(ctx context.Context, f *soakFlags, config harness.Config) (*result.Result, error) {
	if config.Dir == "" {
		dir, err := newRunDir(config.Scenario.Name)
		if err != nil {
			return nil, err
		}
		// They stay only if the run began, as only empty directories can be removed.
		defer os.Remove(runsDir)
		defer os.Remove(dir)
		config.Dir = dir
	}
	if err := config.Validate(); err != nil {
		return nil, err
	}
	bar := &progress{to: a.stderr, simulated: strings.HasPrefix(config.Driver, "sim")}
	live := &liveServer{dir: config.Dir, scenario: config.Scenario.Name, simulated: bar.simulated}
	if f.listen != "" {
		address, stop, err := live.start(f.listen)
		if err != nil {
			return nil, err
		}
		defer stop()
		a.say(fmt.Sprintf("the report so far is at http://%s/ and metrics at http://%[1]s/metrics", address))
	}
	config.Progress = func(state harness.Progress) {
		live.state.Store(&state)
		bar.show(state)
	}
	r, err := harness.Run(ctx, config)
	bar.clear()
	if r == nil {
		return nil, err
	}
	if saveErr := save(config.Dir, rendererOf(r)); saveErr != nil {
		return r, errors.Join(err, saveErr)
	}
	a.say("the record, " + resultFile + " and " + htmlFile + " are in " + config.Dir)
	if f.AllSamples() && err == nil {
		return harness.Judge(config.Dir, harness.JudgeOptions{AllSamples: true})
	}
	return r, err
}

// soakAndPrint is the whole of a plain run.
func (a *app) soakAndPrint(f *soakFlags) error {
	ctx, stop := a.interruptible()
	defer stop()
	r, err := a.soak(ctx, f, f.config)
	if r != nil {
		err = errors.Join(err, a.print(&f.output, r.Verdict, rendererOf(r)))
	}
	return err
}

func newRunDir(scenario string) (string, error) {
	if err := os.MkdirAll(runsDir, 0o755); err != nil {
		return "", fmt.Errorf("make a run directory (--out names another place): %w", err)
	}
	name := strings.Map(func(r rune) rune {
		if r < unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
			return r
		}
		return '-'
	}, scenario)
	base := filepath.Join(runsDir, time.Now().UTC().Format("20060102-150405-")+name[:min(len(name), 40)])
	for dir, n := base, 2; ; dir, n = fmt.Sprintf("%s-%d", base, n), n+1 {
		if err := os.Mkdir(dir, 0o755); !errors.Is(err, fs.ErrExist) {
			return dir, err
		}
	}
}
