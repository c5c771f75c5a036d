package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/gpusoak/gpusoak/cmd/internal/cli"
	"github.com/gpusoak/gpusoak/cmd/internal/saved"
	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports"
)

// savedFiles names the reports that a user is pointed to.
const savedFiles = saved.ResultFile + " and " + saved.HTMLFile

// saveUsage is the help of --out, for a command that only reads.
const saveUsage = "also save " + saved.ResultFile + " and the reports in a new or empty `DIR`"

// renderer writes a report of any kind, in the format that the options name.
type renderer func(io.Writer, reports.Options) error

func rendererOf(r *result.Result) renderer {
	return func(w io.Writer, o reports.Options) error { return reports.Write(w, r, o) }
}

// print writes a report to standard output and sets the exit code.
func (a *app) print(o *cli.Output, outcome cli.Outcome, write renderer) error {
	a.exitCode = outcome.Code
	err := o.Print(a.stdout, outcome, write)
	// An interrupted step of a bisection has an exit code of its own.
	overruled := err != nil || o.Bisect && a.interrupted.Load()
	if outcome.Notice != "" && !overruled {
		a.say(outcome.Notice)
	}
	return err
}

// printRun is print for a run or an analysis.
func (a *app) printRun(o *cli.Output, r *result.Result) error {
	return a.print(o, o.RunOutcome(r), rendererOf(r))
}

// withUnreadable gives the error of a command that judged some inputs and could not
// read others. A failure matters more than an unreadable input, so it keeps its
// exit code of 1 and the input is only named. Any other verdict gives way to 2.
func (a *app) withUnreadable(outcome cli.Outcome, unreadable, err error) error {
	if unreadable != nil && outcome.Verdict == result.Fail {
		a.printError(unreadable)
		return err
	}
	return errors.Join(unreadable, err)
}

// overviewFlags are the flags of compare and history.
type overviewFlags struct {
	cli.Output
	dir string // where to save the reports; empty saves none
}

func (f *overviewFlags) bind(cmd *cobra.Command) {
	f.Bind(cmd, reports.OverviewFormats())
	cmd.Flags().StringVar(&f.dir, "out", "", saveUsage)
}

// printAndSave prints a report, and saves it if --out asks for that.
func (f *overviewFlags) printAndSave(a *app, outcome cli.Outcome, write renderer) error {
	if f.dir == "" {
		return a.print(&f.Output, outcome, write)
	}
	if err := makeEmptyDir(f.dir); err != nil {
		return err
	}
	if err := a.print(&f.Output, outcome, write); err != nil {
		return err
	}
	return saved.Reports(f.dir, write)
}

// makeEmptyDir makes the directory of --out, or checks that it is empty if it exists.
func makeEmptyDir(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	if len(entries) > 0 {
		return fmt.Errorf("directory %s is not empty: name a new or empty one with --out", dir)
	}
	return nil
}
