package main

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/gpusoak/gpusoak/cmd/internal/cli"
	"github.com/gpusoak/gpusoak/cmd/internal/saved"
	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/reports"
)

func (a *app) reportCommand() *cobra.Command {
	var out cli.Output
	var options harness.JudgeOptions
	cmd := &cobra.Command{
		Use:   "report RUN",
		Short: "Judge a stored run, a bundle or a fleet again, finished or not",
		Example: `  gpusoak report gpusoak-runs/20260105-020000-agent-leak
  gpusoak report nightly --budget 1KiB/process
  gpusoak report nightly --only leak:memory,agent-alive
  gpusoak report nightly --format junit > junit.xml
  gpusoak report gpusoak-20260105-020000.tar.gz --format html > report.html`,
		Args: cli.Takes("one run directory, bundle or fleet directory", 1, 1),
	}
	out.Bind(cmd, reports.Formats())
	out.BindOnly(cmd)
	out.BindBisect(cmd)
	cli.Margins(cmd, &options.Budget, &options.Limit)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if err := validateBisect(&out); err != nil {
			return err
		}
		path := args[0]
		fleet, err := harness.JudgeFleet(path, options)
		if err == nil && out.Bisect {
			return errors.New("--bisect judges one run, and this is a fleet: name the run of one node")
		}
		if err == nil {
			return a.printFleet(&out, path, fleet)
		}
		// Without a fleet's manifest, it is a single run.
		if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		options.AllSamples = out.AllSamples()
		r, err := harness.Judge(path, options)
		if err != nil && isEmptyDir(path) {
			return commitError{err} // a run whose program was missing leaves that
		}
		if err != nil {
			return err
		}
		// A run that was killed never wrote its reports, so they are written here,
		// but only as the run itself would have written them.
		asRecorded := options == harness.JudgeOptions{}
		if asRecorded && !r.Provisional && lacksReports(path) {
			_ = saved.Reports(path, rendererOf(r)) // the directory may be read-only
		}
		return a.printRun(&out, r)
	}
	return cmd
}

func isEmptyDir(path string) bool {
	entries, err := os.ReadDir(path)
	return err == nil && len(entries) == 0
}

func lacksReports(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, saved.ResultFile))
	return errors.Is(err, fs.ErrNotExist)
}
