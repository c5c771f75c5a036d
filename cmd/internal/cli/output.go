package cli

import (
	"errors"
	"io"
	"os"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/gpusoak/gpusoak/cmd/internal/gate"
	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports"
)

// The exit codes.
const (
	ExitPass         = 0
	ExitFail         = 1
	ExitError        = 2
	ExitInconclusive = 3
)

// widestText is the most columns that a report uses, as longer lines are hard to read.
const widestText = 120

// Output is how a command prints its result and picks its exit code.
type Output struct {
	Format string
	// Only and Bisect change what decides the exit code, in the commands that bind them.
	Only         gate.Only
	Bisect       bool
	inconclusive string
	verbose      bool
}

// Bind adds --format, whose default is the first of formats, --inconclusive and --verbose.
func (o *Output) Bind(cmd *cobra.Command, formats []string) {
	Choice(cmd, &o.Format, "format", "what goes to standard output", formats...)
	Choice(cmd, &o.inconclusive, "inconclusive",
		"what an inconclusive verdict does to the build: keep exit code 3, fail with 1, or pass with 0",
		"keep", "fail", "pass")
	cmd.Flags().BoolVar(&o.verbose, "verbose", false, "also show the routine results that a report folds away")
}

// AllSamples reports whether the format needs series that were not thinned.
func (o *Output) AllSamples() bool { return o.Format == "csv" }

// code is the exit code for a verdict. It does not depend on the format.
func (o *Output) code(verdict result.Verdict) int {
	switch {
	case verdict == result.Pass, verdict == result.Inconclusive && o.inconclusive == "pass":
		return ExitPass
	case verdict == result.Fail, o.inconclusive == "fail":
		return ExitFail
	}
	return ExitInconclusive
}

// Print writes a report, fitted to the terminal if it goes to one.
func (o *Output) Print(to io.Writer, outcome Outcome, write func(io.Writer, reports.Options) error) error {
	options := reports.Options{Format: o.Format, Verbose: o.verbose, InconclusiveFails: o.inconclusive == "fail"}
	options.Gate = outcome.gate
	if width, ok := TerminalWidth(to); ok {
		options.Width = min(width, widestText)
		options.Color = os.Getenv("NO_COLOR") == ""
	}
	err := write(to, options)
	// A closed pipe or terminal, as after "| head", must not replace the verdict's exit code.
	if errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.EIO) {
		return nil
	}
	return err
}

// TerminalWidth gives the width in columns, or false if the writer is not a terminal.
func TerminalWidth(w io.Writer) (int, bool) {
	file, ok := w.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return 0, false
	}
	width, _, err := term.GetSize(int(file.Fd()))
	return width, err == nil && width > 0
}
