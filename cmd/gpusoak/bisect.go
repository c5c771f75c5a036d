package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/gpusoak/gpusoak/cmd/internal/cli"
	"github.com/gpusoak/gpusoak/cmd/internal/gate"
	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/scenarios"
)

// commitError is an error that another commit may not have, such as a program that is missing.
type commitError struct{ error }

func (e commitError) Unwrap() error { return e.error }

// meansBisect reports whether a command line that may not parse was meant for git bisect run,
// which would take the usual exit code of an error for a bad commit. It allows for a misspelt --bisect.
func meansBisect(args []string) bool {
	if dash := slices.Index(args, "--"); dash >= 0 {
		args = args[:dash]
	}
	meant := false
	for _, arg := range args {
		name, value, _ := strings.Cut(arg, "=")
		if strings.HasPrefix(name, "--bis") || strings.HasPrefix(name, "-bis") {
			on, err := strconv.ParseBool(value)
			meant = on || err != nil
		}
	}
	return meant
}

// bisectExitCode gives the exit code of a command under --bisect. Err has been printed.
func (a *app) bisectExitCode(err error) int {
	_, ofCommit := errors.AsType[commitError](err)
	switch {
	case a.interrupted.Load():
		a.say(fmt.Sprintf("the bisection stops (exit code %d), as the run was interrupted", cli.ExitInterrupted))
		return cli.ExitInterrupted
	case err == nil:
		return a.exitCode
	case ofCommit:
		skip := gate.Decision{Verdict: result.Inconclusive, Reason: "the error above may be this commit's own"}
		outcome := (&cli.Output{Bisect: true}).Outcome(skip.Verdict, skip)
		a.say(outcome.Notice)
		return outcome.Code
	}
	a.say(fmt.Sprintf("the bisection stops (exit code %d), as the error above says nothing about this commit",
		cli.ExitAbort))
	return cli.ExitAbort
}

// validateBisect refuses flags that would mark a commit that cannot be judged.
func validateBisect(o *cli.Output) error {
	if !o.Bisect {
		return nil
	}
	return o.RefuseInconclusive("--bisect", "a commit that cannot be judged is skipped", "fail", "pass")
}

// markCommitError marks the error of a run that gave no result, if it may depend on the commit.
func markCommitError(config harness.Config, err error) error {
	if config.Resume || errors.Is(err, harness.ErrNoDriver) {
		return err
	}
	_, notRunnable := errors.AsType[*exec.Error](err)
	// A run that began was past every check of the node and the flags, and could not start a program.
	if notRunnable || holds(config.Dir, headerFile) || needsMoreThanCommands(config.Scenario) {
		return commitError{err}
	}
	return err
}

// needsMoreThanCommands reports whether a run looks, before it begins, for something
// else that a commit may have failed to build or start: an image, a library or a process.
func needsMoreThanCommands(s *scenarios.Scenario) bool {
	notCommand := func(a scenarios.Agent) bool { return a.Image != "" || len(a.Command) == 0 }
	jobHasImage := func(p scenarios.Phase) bool { return p.Job != nil && p.Job.Image != "" }
	return s.Inject.Preload != "" || slices.ContainsFunc(s.Agents, notCommand) ||
		slices.ContainsFunc(s.Phases, jobHasImage)
}

const (
	// headerFile is in every run directory from when its run begins.
	headerFile = "header.json"
	// matrixHeaders matches those of a matrix, whose runs are named for drivers' versions.
	matrixHeaders = "[0-9]*.[0-9]*/" + headerFile
)

// holds reports whether a directory has a file that matches any of the patterns.
func holds(dir string, patterns ...string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matches, _ := fs.Glob(os.DirFS(dir), pattern) // it fails only for a malformed pattern
		return len(matches) > 0
	})
}

// stepDir gives the directory of --out for one step of a bisection: dir, or dir-2 and so on
// if earlier steps have filled it. One that holds anything else is an error, as it always is.
func stepDir(dir string) (string, error) {
	first, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	for n := 2; holds(dir, headerFile, matrixHeaders); n++ {
		dir = fmt.Sprintf("%s-%d", first, n)
	}
	return dir, makeEmptyDir(dir)
}
