package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gpusoak/gpusoak/cmd/internal/cli"
	"github.com/gpusoak/gpusoak/cmd/internal/saved"
	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports"
)

func (a *app) analyzeCommand() *cobra.Command {
	var out cli.Output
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
  gpusoak analyze --trigger requests --budget 1KiB/request server.csv
  pidstat -r -p 4242 10 60 | gpusoak analyze -`,
		Args: cli.Takes("one or more files, or - for standard input", 1, -1),
	}
	out.Bind(cmd, reports.Formats())
	out.BindOnly(cmd)
	cli.Margins(cmd, &judging.Budget, &judging.Limit)
	flags := cmd.Flags()
	flags.StringVar(&dir, "out", "", saveUsage)
	cli.Duration(cmd, &reading.Interval, "interval", "time between the rows of a log that has no times")
	flags.StringVar(&reading.Format, "input-format", "", "read the files as this `FORMAT`, whatever they look like")
	flags.StringVar(&reading.TimeColumn, "time-column", "", "the `COLUMN` of times, by header or by number from 1")
	flags.StringVar(&reading.NameColumn, "name-column", "", "the `COLUMN` that says which process or pod a row is of")
	flags.StringArrayVar(&reading.ValueColumns, "column", nil, "a `COLUMN` of values to judge; may be repeated")
	flags.StringArrayVar(&reading.Triggers, "trigger", nil,
		"a `COLUMN` with a running total of events; may be repeated")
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

// printAnalysis prints the result of some logs, and saves it in dir unless that is empty.
func (a *app) printAnalysis(out *cli.Output, dir string, r *result.Result) error {
	var unreadable error
	for _, source := range r.Sources {
		if source.Error != "" {
			unreadable = errors.Join(unreadable, fmt.Errorf("%s: %s", reports.Plain(source.Name), source.Error))
		}
	}
	if len(r.Findings) == 0 && unreadable != nil {
		return unreadable
	}
	err := a.printRun(out, r)
	if err == nil && dir != "" {
		err = saveAnalysis(dir, r)
	}
	return a.withUnreadable(out.RunOutcome(r), unreadable, err)
}

func saveAnalysis(dir string, r *result.Result) error {
	if err := makeEmptyDir(dir); err != nil {
		return err
	}
	return saved.Reports(dir, rendererOf(r))
}
