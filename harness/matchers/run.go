// Package matchers runs the gpusoak binary from a test, and gives Gomega
// matchers over what it found. It needs no cgo and links nothing that runs a soak.
//
//	It("does not leak", func(ctx SpecContext) {
//		Expect(matchers.Watch(ctx, matchers.Options{Duration: time.Minute}, "./exporter")).To(matchers.Pass())
//	}, SpecTimeout(2*time.Minute))
//
// What a run did not settle satisfies neither a matcher nor its negation.
package matchers

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/gpusoak/gpusoak/harness/result"
)

const (
	// stopWithin is over the 20 s that gpusoak gives an agent to end, and under
	// the 30 s that Ginkgo gives an interrupted spec.
	stopWithin = 28 * time.Second
	// keptBytes of standard error hold any error, however much progress came before.
	keptBytes = 8 << 10
)

// Options tune a run. The zero value is gpusoak's defaults.
type Options struct {
	Binary   string        // gpusoak itself; empty is $GPUSOAK, or else gpusoak on PATH
	Dir      string        // the run directory, new or empty; empty is a new temporary one, which is kept
	Duration time.Duration // zero is the scenario's own
	Flags    []string      // any others, such as "--driver=sim"
	Progress io.Writer     // takes gpusoak's standard error, as GinkgoWriter can; may be nil
}

// Run is what gpusoak found, and where its record and reports are.
type Run struct {
	result.Result
	Dir string
}

// GomegaString keeps the run's series out of the messages of other matchers.
func (r *Run) GomegaString() string {
	if r == nil {
		return "no run"
	}
	return fmt.Sprintf("a run with the verdict %s, in %s", r.Verdict, r.Dir)
}

// Soak runs a built-in scenario or a YAML file. The command, if there is one,
// is the scenario's subject: an agent, or the job of idle-holders.
//
// A verdict is never an error. When ctx ends, gpusoak stops what it started
// and writes its reports, and Soak gives that run together with an error.
func Soak(ctx context.Context, scenario string, o Options, command ...string) (*Run, error) {
	return o.run(ctx, []string{"run", scenario}, command)
}

// Watch is [Soak] with no workload, and so needs no GPU.
func Watch(ctx context.Context, o Options, command ...string) (*Run, error) {
	return o.run(ctx, []string{"watch"}, command)
}

func (o Options) run(ctx context.Context, args, command []string) (*Run, error) {
	binary, err := exec.LookPath(cmp.Or(o.Binary, os.Getenv("GPUSOAK"), "gpusoak"))
	if err != nil {
		return nil, fmt.Errorf("find gpusoak (set Options.Binary or $GPUSOAK, or put it on PATH): %w", err)
	}
	if slices.ContainsFunc(o.Flags, func(flag string) bool {
		name, _, _ := strings.Cut(flag, "=")
		return name == "--out" || name == "--format" || name == "--"
	}) {
		return nil, errors.New("run gpusoak: Options.Flags cannot hold --out, --format or --; " +
			"set Options.Dir, and pass the command last")
	}
	dir := o.Dir
	if dir == "" {
		dir, err = os.MkdirTemp("", "gpusoak-run-")
		if err != nil {
			return nil, fmt.Errorf("make a run directory: %w", err)
		}
		defer os.Remove(dir) // only if the run never began, and it is empty
	}
	dir, err = filepath.Abs(dir)
	if err != nil {
		return nil, fmt.Errorf("find the run directory: %w", err)
	}
	args = append(args, "--out", dir, "--format", "json")
	if o.Duration != 0 {
		args = append(args, "--duration", o.Duration.String())
	}
	cmd := exec.CommandContext(ctx, binary, slices.Concat(args, o.Flags, []string{"--"}, command)...)
	return o.await(ctx, cmd, dir)
}

func (o Options) await(ctx context.Context, cmd *exec.Cmd, dir string) (*Run, error) {
	stderr := &tail{also: o.Progress}
	cmd.Stderr = stderr
	cmd.WaitDelay = stopWithin
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	stdout, err := cmd.Output()
	run := &Run{Dir: dir}
	if json.Unmarshal(stdout, &run.Result) != nil || run.Version < 1 {
		run = nil
	}
	switch code := cmd.ProcessState.ExitCode(); {
	case ctx.Err() != nil && (run == nil || !run.Complete):
		return run, fmt.Errorf("gpusoak was interrupted, and what it recorded is in %s: %w", dir, context.Cause(ctx))
	case cmd.ProcessState == nil:
		return nil, fmt.Errorf("start gpusoak: %w", err)
	case code != 0 && code != 1 && code != 3:
		// Gomega would print all of a wrapped exit error's resource usage.
		return nil, fmt.Errorf("gpusoak could not work (%s):\n%s", cmd.ProcessState, stderr.kept)
	case run == nil:
		return nil, fmt.Errorf("%s gave no result, and exited with code %d:\n%s", cmd.Path, code, stderr.kept)
	case run.Version > result.Version:
		return nil, fmt.Errorf("%s gave a result of format %d and this package reads up to %d: "+
			"use the same version of both", cmd.Path, run.Version, result.Version)
	}
	return run, nil
}

// tail keeps the end of what is written to it.
type tail struct {
	also io.Writer
	kept []byte
}

func (t *tail) Write(data []byte) (int, error) {
	if t.also != nil {
		_, _ = t.also.Write(data) // a failure to show progress must not stop the run
	}
	t.kept = append(t.kept, data...)
	t.kept = t.kept[max(0, len(t.kept)-keptBytes):]
	return len(data), nil
}
