package main

import (
	"fmt"
	"io"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/gpusoak/gpusoak/cmd/internal/cli"
	"github.com/gpusoak/gpusoak/cmd/internal/saved"
	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports"
)

func (a *app) bundleCommand() *cobra.Command {
	var file string
	cmd := &cobra.Command{
		Use:   "bundle RUN",
		Short: "Pack a run into one archive for a bug report, without names or secrets",
		Long: `Pack a run, finished or not, into one .tar.gz: its record, scenario, logs, heap
profiles, reports and the command that reruns it. Host names, user names and GPU
UUIDs are replaced, and secrets in arguments are masked wherever they appear.

A program may print anything, so look over the logs before you share it. The
archive's path goes to standard output, and gpusoak report opens it directly.`,
		Example: `  gpusoak bundle gpusoak-runs/20260105-020000-agent-leak
  gpusoak bundle nightly --out leak.tar.gz
  gpusoak report leak.tar.gz`,
		Args: cli.Takes("one run directory", 1, 1),
	}
	cmd.Flags().StringVar(&file, "out", "",
		"the archive, a new `FILE` (default: gpusoak-DATE-TIME.tar.gz, by the run's start)")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
		defer stop()
		path, notes, err := harness.Bundle(ctx, args[0], file, bundledReports())
		if err != nil {
			return err
		}
		for _, note := range notes {
			a.say(note)
		}
		_, err = fmt.Fprintln(a.stdout, path)
		return err
	}
	return cmd
}

// bundledReports gives a writer for each report that a run has, by its file's name.
func bundledReports() map[string]func(io.Writer, *result.Result) error {
	writers := map[string]func(io.Writer, *result.Result) error{}
	for name, format := range saved.Formats {
		writers[name] = func(w io.Writer, r *result.Result) error {
			return reports.Write(w, r, reports.Options{Format: format})
		}
	}
	return writers
}
