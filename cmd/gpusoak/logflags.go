package main

import (
	"github.com/spf13/cobra"

	"github.com/gpusoak/gpusoak/cmd/internal/cli"
	"github.com/gpusoak/gpusoak/harness"
)

const logsHelp = `Judge memory logs for leaks. The format is recognised from the content: nvidia-smi
(its screen, CSV, -q, dmon and pmon), dcgmi dmon, gpustat, kubectl top, docker stats,
ps, top, pidstat, free, sar -r, psrecord, mprof, Node's memoryUsage, Prometheus JSON,
Grafana CSV, JSON records, or any table. --pattern reads other text. Files may be
gzip or zstd, and - is standard input.`

const logExamples = `  gpusoak analyze kubectl-top.txt --limit 512Mi
  gpusoak analyze --interval 15s top-without-times.txt
  gpusoak analyze --column rss --unit KiB samples.csv.gz
  gpusoak analyze --trigger requests --budget 1KiB/request server.csv
  gpusoak analyze --pattern '^(?P<time>\S+) .* holds (?P<value>\d+ MB)' app.log
  pidstat -r -p 4242 10 60 | gpusoak analyze -`

// bindLogFlags adds the flags that say how to read a log.
func bindLogFlags(cmd *cobra.Command, reading *harness.LogOptions) {
	flags := cmd.Flags()
	cli.Duration(cmd, &reading.Interval, "interval", "time between the rows of a log that has no times")
	flags.StringVar(&reading.Format, "input-format", "", "read the files as this `FORMAT`, whatever they look like")
	flags.StringVar(&reading.Pattern, "pattern", "",
		"read the lines that match this `REGEX`, by its groups value, time, name, unit and gpu")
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
}
