package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/gpusoak/gpusoak/cmd/internal/cli"
	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports"
)

func (a *app) reportCommand() *cobra.Command {
	var out output
	var options harness.JudgeOptions
	cmd := &cobra.Command{
		Use:   "report RUN",
		Short: "Judge a stored run, a bundle or a fleet again, finished or not",
		Example: `  gpusoak report gpusoak-runs/20260105-020000-agent-leak
  gpusoak report nightly --budget 1KiB/process
  gpusoak report nightly --format junit > junit.xml
  gpusoak report gpusoak-20260105-020000.tar.gz --format html > report.html`,
		Args: cli.Takes("one run directory, bundle or fleet directory", 1, 1),
	}
	out.Bind(cmd, reports.Formats())
	cli.Margins(cmd, &options.Budget, &options.Limit)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if f, err := harness.JudgeFleet(args[0], options); err == nil {
			return a.printFleet(&out, args[0], f)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		options.AllSamples = out.AllSamples()
		r, err := harness.Judge(args[0], options)
		if err != nil {
			return err
		}
		// A run that was killed never wrote its reports. Those of any other are left as they are.
		if _, err := os.Stat(filepath.Join(args[0], resultFile)); errors.Is(err, fs.ErrNotExist) && !r.Provisional && options == (harness.JudgeOptions{}) {
			_ = save(args[0], rendererOf(r)) // it may well be read-only
		}
		return a.print(&out, r.Verdict, rendererOf(r))
	}
	return cmd
}

func (a *app) analyzeCommand() *cobra.Command {
	var out output
	var dir string
	var reading harness.LogOptions
	var judging harness.JudgeOptions
	cmd := &cobra.Command{
		Use:   "analyze FILE…",
		Short: "Judge memory logs that you already have",
		Long: `Judge memory logs for leaks. The format is recognised from the content: kubectl
top, docker stats, ps, top, pidstat, psrecord, mprof, Prometheus JSON, Grafana CSV,
nvidia-smi CSV, or any table. Files may be gzipped, and - is standard input.`,
		Example: `  gpusoak analyze kubectl-top.txt --limit 512Mi
  gpusoak analyze --interval 15s top-without-times.txt
  gpusoak analyze --column rss --unit KiB samples.csv.gz
  pidstat -r -p 4242 10 60 | gpusoak analyze -`,
		Args: cli.Takes("one or more files, or - for standard input", 1, -1),
	}
	out.Bind(cmd, reports.Formats())
	cli.Margins(cmd, &judging.Budget, &judging.Limit)
	flags := cmd.Flags()
	flags.StringVar(&dir, "out", "", "also save "+resultFile+" and the reports in a new or empty `DIR`")
	cli.Duration(cmd, &reading.Interval, "interval", "time between the rows of a log that has no times")
	flags.StringVar(&reading.Format, "input-format", "", "read the files as this `FORMAT`, whatever they look like")
	flags.StringVar(&reading.TimeColumn, "time-column", "", "the `COLUMN` of times, by header or by number from 1")
	flags.StringVar(&reading.NameColumn, "name-column", "", "the `COLUMN` that says which process or pod a row is of")
	flags.StringArrayVar(&reading.ValueColumns, "column", nil, "a `COLUMN` of values to judge; may be repeated")
	flags.StringVar(&reading.Unit, "unit", "", "the `UNIT` of bare values, such as B, KiB or MiB")
	flags.StringVar(&reading.TimeUnit, "time-unit", "", "the `UNIT` of bare elapsed times, such as s, min or h")
	flags.StringVar(&reading.DateOrder, "date-order", "", "the `ORDER` of dates such as 01/02/2026: dmy or mdy")
	flags.StringVar(&reading.Decimal, "decimal", "", "the `MARK` in numbers such as 1,234: point or comma")
	cli.Complete(cmd, "date-order", []string{"dmy", "mdy"})
	cli.Complete(cmd, "decimal", []string{"point", "comma"})
	cmd.RunE = func(_ *cobra.Command, files []string) error {
		judging.AllSamples = out.AllSamples()
		r, err := harness.Analyze(files, a.stdin, reading, judging)
		if err != nil {
			return err
		}
		return a.printAnalysis(&out, dir, r)
	}
	return cmd
}

// printAnalysis lets a leak outrank a file that could not be read.
func (a *app) printAnalysis(out *output, dir string, r *result.Result) error {
	var unread error
	for _, source := range r.Sources {
		if source.Error != "" {
			unread = errors.Join(unread, fmt.Errorf("%s: %s", reports.Plain(source.Name), source.Error))
		}
	}
	if len(r.Findings) == 0 && unread != nil {
		return unread
	}
	err := a.print(out, r.Verdict, rendererOf(r))
	if dir != "" && err == nil {
		if err = makeEmptyDir(dir); err == nil {
			err = save(dir, rendererOf(r))
		}
	}
	if unread != nil && r.Verdict == result.Fail {
		a.complain(unread)
		return err
	}
	return errors.Join(unread, err)
}
