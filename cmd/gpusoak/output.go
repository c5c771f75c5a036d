package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"syscall"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/gpusoak/gpusoak/cmd/internal/saved"
	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports"
)

const (
	resultFile = saved.ResultFile
	htmlFile   = saved.HTMLFile
	// widestText keeps lines readable on a very wide terminal.
	widestText = 120
)

// output is how a command prints its result and picks its exit code.
type output struct {
	format, inconclusive string
}

func (o *output) bind(cmd *cobra.Command, formats []string) {
	choiceFlag(cmd, &o.format, "format", "what goes to standard output", formats...)
	choiceFlag(cmd, &o.inconclusive, "inconclusive", "what an inconclusive verdict does to the build: keep exit code 3, fail with 1, or pass with 0", "keep", "fail", "pass")
}

func (o *output) allSamples() bool { return o.format == "csv" }

func (o *output) options(to io.Writer) reports.Options {
	options := reports.Options{Format: o.format, InconclusiveFails: o.inconclusive == "fail"}
	if width, ok := terminalWidth(to); ok {
		options.Width, options.Color = min(width, widestText), os.Getenv("NO_COLOR") == ""
	}
	return options
}

func (o *output) code(verdict result.Verdict) int {
	switch {
	case verdict == result.Pass, verdict == result.Inconclusive && o.inconclusive == "pass":
		return exitPass
	case verdict == result.Fail, o.inconclusive == "fail":
		return exitFail
	}
	return exitInconclusive
}

// renderer writes a report of any kind.
type renderer func(io.Writer, reports.Options) error

func rendererOf(r *result.Result) renderer {
	return func(w io.Writer, o reports.Options) error { return reports.Write(w, r, o) }
}

// print writes a report to standard output and sets the exit code.
func (a *app) print(o *output, verdict result.Verdict, write renderer) error {
	a.exit = o.code(verdict)
	err := write(a.stdout, o.options(a.stdout))
	// A reader that has gone, as head does, changes no verdict.
	if errors.Is(err, syscall.EPIPE) || errors.Is(err, syscall.EIO) {
		return nil
	}
	return err
}

func terminalWidth(w io.Writer) (int, bool) {
	file, ok := w.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return 0, false
	}
	width, _, err := term.GetSize(int(file.Fd()))
	return width, err == nil && width > 0
}

// save puts the reports that every run has into a directory.
func save(dir string, write renderer) error { return saved.Reports(dir, write) }

// makeEmptyDir readies the directory of --out.
func makeEmptyDir(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	entries, err := os.ReadDir(dir)
	if err == nil && len(entries) > 0 {
		err = fmt.Errorf("directory %s is not empty: name a new or empty one with --out", dir)
	}
	return err
}
