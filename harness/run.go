// Package harness runs scenarios and judges what they recorded, or logs that
// the user already has.
//
// An error from this package means that gpusoak could not work. A node or an
// agent that misbehaves is a finding in a result.
package harness

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gpusoak/gpusoak/harness/internal/run"
	"github.com/gpusoak/gpusoak/harness/internal/run/keeper"
	"github.com/gpusoak/gpusoak/harness/internal/run/observer"
	"github.com/gpusoak/gpusoak/harness/internal/run/survey"
	"github.com/gpusoak/gpusoak/harness/internal/run/trace/native"
	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/scenarios"
	"github.com/gpusoak/gpusoak/workloads"
	"github.com/gpusoak/gpusoak/workloads/sim"
)

// ErrNoDriver is in the error of a run that needs a GPU on a node that has none.
var ErrNoDriver = run.ErrNoDriver

// ErrNoTracer is in the error of a run that traces or speeds up an agent, on a node that cannot.
var ErrNoTracer = native.ErrNoTracer

// Config says what to run. Scenario, Dir and Executable are required.
type Config struct {
	Scenario   *scenarios.Scenario
	Dir        string // the run directory; new or empty
	Executable string // the gpusoak binary, which runs every child process
	Seed       uint64

	GPUs       []string // NVML's indexes or UUIDs; empty is all that CUDA may use
	OneGPU     bool     // take only the first of those
	Driver     string   // nvidia (also when empty), sim or sim:VERSION
	DriverRoot string   // where the NVIDIA driver is installed, if not at /
	Faults     []string // to plant in the simulated driver
	SimGPUs    int      // how many GPUs it has; zero is 1
	Runtime    string   // auto (also when empty), process, namespace or docker

	// EnforceLimit stops a launched agent whose memory passes its limit.
	EnforceLimit bool
	// Resume goes on with the unfinished run in Dir. The rest of the config must
	// be as that run's was; [Stored] gives it.
	Resume bool
	// Continue begins the run if Dir has none, resumes an unfinished one once its
	// agents are up, and only judges one that has finished.
	Continue bool

	// Version and Rerun go into the record: that of gpusoak, and the command
	// that repeats this run.
	Version string
	Rerun   []string

	Notice   func(string)   // takes what a user should know before the run; may be nil
	Progress func(Progress) // is called each second; may be nil
}

// Progress is the state of a run.
type Progress struct {
	Phase           string
	Repeat, Repeats int // Repeat is from 1, and 0 in a phase that runs once
	Elapsed         time.Duration
	Planned         time.Duration // zero when a job decides the length
	Processes       int           // workers that have reached a GPU
	Agents          []AgentLevel
	// Readings gives an agent's metrics as they are when it is called, in the order of a report.
	Readings func(agent string) []Reading
}

// Reading is the latest value of one metric of an agent that is running.
type Reading struct {
	Agent  string
	Metric result.Metric
	Noun   string  // the metric in words, as "file descriptors"
	Value  float64 // in the metric's unit
}

// AgentLevel is the memory of an agent's whole tree at its latest sample.
type AgentLevel struct {
	Name      string
	Bytes     int64
	Processes int // zero when it is not running
}

// Run carries a scenario out, and judges the record that it wrote. When ctx
// ends it tears down, and the result is marked incomplete. If the record could
// be written only in part, there is both a result and an error.
func Run(ctx context.Context, c Config) (*result.Result, error) {
	config, err := c.forRunner()
	if err != nil {
		return nil, err
	}
	err = run.Run(ctx, config)
	if err != nil && !errors.Is(err, run.ErrRecord) {
		return nil, err
	}
	judged, judgeErr := Judge(c.Dir, JudgeOptions{})
	return judged, errors.Join(err, judgeErr)
}

// Validate finds what is wrong with a config without looking at the node.
func (c Config) Validate() error {
	_, err := c.forRunner()
	return err
}

func (c Config) forRunner() (run.Config, error) {
	config := run.Config{
		Scenario:     c.Scenario,
		Dir:          c.Dir,
		Executable:   c.Executable,
		Version:      c.Version,
		Rerun:        c.Rerun,
		Seed:         c.Seed,
		GPUs:         c.GPUs,
		OneGPU:       c.OneGPU,
		DriverRoot:   c.DriverRoot,
		Runtime:      c.Runtime,
		EnforceLimit: c.EnforceLimit,
		Resume:       c.Resume,
		Continue:     c.Continue,
		Notice:       c.Notice,
		Progress: func(p run.Progress) {
			if c.Progress != nil {
				c.Progress(progressOf(p))
			}
		},
	}
	if c.Notice == nil {
		config.Notice = func(string) {}
	}
	if c.Scenario == nil || c.Dir == "" || c.Executable == "" {
		return config, errors.New("a run needs a scenario, a directory and the path of the gpusoak binary")
	}
	switch c.Runtime {
	case "", "auto", "process", "namespace", "docker":
	default:
		return config, fmt.Errorf("unknown runtime %q: use auto, process, namespace or docker", c.Runtime)
	}
	if c.EnforceLimit && !slices.ContainsFunc(c.Scenario.Agents, hasEnforceableLimit) {
		return config, errors.New("--enforce-limit is for an agent that gpusoak launches, " +
			"and that has --limit or a limit in the scenario: it never signals one that it attached to")
	}
	if c.EnforceLimit && slices.ContainsFunc(c.Scenario.Agents, isTracedWithLimit) {
		return config, errors.New(
			"--enforce-limit cannot go with --trace, whose own memory would count against the limit")
	}
	var err error
	config.Sim, err = c.simulator()
	return config, errors.Join(err, c.Scenario.Validate())
}

func hasEnforceableLimit(a scenarios.Agent) bool {
	isLaunched := len(a.Command) > 0 || a.Image != ""
	return isLaunched && a.Limit > 0
}

func isTracedWithLimit(a scenarios.Agent) bool { return a.Trace && a.Limit > 0 }

// simulator is nil for the node's own driver.
func (c Config) simulator() (*sim.Config, error) {
	kind, version, _ := strings.Cut(c.Driver, ":")
	switch {
	case kind == "sim" && c.DriverRoot != "":
		return nil, errors.New("--driver-root is for a real driver, not for --driver sim")
	case kind == "sim":
		config := &sim.Config{Version: version, Faults: c.Faults, GPUs: c.SimGPUs}
		return config, config.Validate()
	case c.Driver != "" && c.Driver != "nvidia":
		return nil, fmt.Errorf("unknown driver %q: use nvidia, sim, or sim:VERSION with one of %s",
			c.Driver, strings.Join(sim.Versions(), ", "))
	case len(c.Faults) > 0 || c.SimGPUs != 0:
		return nil, errors.New("--fault and --sim-gpus need --driver sim")
	}
	return nil, nil
}

func progressOf(p run.Progress) Progress {
	progress := Progress{
		Phase:     p.Phase,
		Repeat:    p.Repeat,
		Repeats:   p.Repeats,
		Elapsed:   p.Elapsed,
		Planned:   p.Planned,
		Processes: p.Processes,
	}
	for _, level := range p.Agents {
		progress.Agents = append(progress.Agents, AgentLevel(level))
	}
	progress.Readings = func(agent string) (readings []Reading) {
		for _, reading := range p.Readings(agent) {
			readings = append(readings, Reading{
				Agent:  reading.Agent,
				Metric: result.Metric(reading.Metric.Name),
				Noun:   reading.Metric.Noun,
				Value:  reading.Value,
			})
		}
		return readings
	}
	return progress
}

// Serve is the main function of a run's child processes. The binary that
// Config.Executable names calls it first, with its arguments, and goes on only
// if it reports false.
func Serve(args []string) (bool, error) {
	if len(args) == 1 && args[0] == keeper.Role {
		return true, keeper.Main(os.Stdin, os.Stdout)
	}
	roles := map[string]func(io.ReadWriter) error{observer.Role: observer.Main, survey.Role: survey.Main}
	return workloads.Serve(args, roles)
}
