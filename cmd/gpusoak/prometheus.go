package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/gpusoak/gpusoak/cmd/internal/cli"
	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/harness/result"
)

const prometheusHelp = `

With --prometheus it judges a server's history instead, and lists the worst first.
Pods get their limits and restarts from cAdvisor and kube-state-metrics.`

const prometheusExamples = `
  gpusoak analyze --prometheus http://localhost:9090 --since 14d
  gpusoak analyze --prometheus http://localhost:9090 --query process_resident_memory_bytes`

// fileOnlyFlags say how to read text, and mean nothing for a server.
var fileOnlyFlags = []string{"interval", "input-format", "time-column", "time-unit", "date-order", "decimal", "pattern"}

// prometheusFlags are the flags of analyze --prometheus.
type prometheusFlags struct {
	query harness.PrometheusQuery
	// names are those of all these flags.
	names map[string]bool
}

func (f *prometheusFlags) bind(analyze *cobra.Command) {
	q := &f.query
	cmd := &cobra.Command{}
	flags := cmd.Flags()
	flags.StringVar(&q.URL, "prometheus", "", "judge what the Prometheus server at this `URL` has, in place of files")
	flags.StringVar(&q.Query, "query", "", "the PromQL `EXPR` to judge (default: each container's working set)")
	cli.Duration(cmd, &q.Since, "since", "how far back to query (default 7d)")
	cli.Value(cmd, &q.Until, "until", "TIME", parseTime, "the end of the query, as 2026-03-06T10:00:00Z (default: now)")
	cli.Duration(cmd, &q.Step, "step", "time between the query's points (default: 30s, or more to keep to 4,000)")
	flags.StringVar(&q.BearerTokenFile, "bearer-token-file", "", "log in to Prometheus with the token in this `FILE`")
	flags.StringVar(&q.Username, "username", "", "log in to Prometheus as this `USER`")
	flags.StringVar(&q.PasswordFile, "password-file", "", "the `FILE` with that user's password")
	flags.StringVar(&q.CAFile, "ca-file", "", "the `FILE` of the authority that signed the server's certificate")
	flags.StringVar(&q.CertFile, "cert-file", "", "the `FILE` of a client certificate")
	flags.StringVar(&q.KeyFile, "key-file", "", "the `FILE` of its key")
	flags.StringVar(&q.ServerName, "server-name", "", "the `NAME` in the server's certificate, if not the URL's")
	flags.BoolVar(&q.InsecureSkipVerify, "insecure-skip-verify", false, "accept any certificate from the server")
	flags.StringArrayVar(&q.Headers, "header", nil, "send this `HEADER`, as 'X-Scope-OrgID: team'; may be repeated")

	f.names = map[string]bool{}
	flags.VisitAll(func(flag *pflag.Flag) { f.names[flag.Name] = true })
	analyze.Flags().AddFlagSet(flags)
}

func parseTime(text string) (time.Time, error) {
	parsed, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return parsed, errors.New("write a time with its zone, as 2026-03-06T10:00:00Z")
	}
	return parsed, nil
}

// checkArgs wants files or a server, and only the flags that apply to which it is.
func (f *prometheusFlags) checkArgs(cmd *cobra.Command, files []string) (err error) {
	flags := cmd.Flags()
	if !flags.Changed("prometheus") {
		flags.Visit(func(flag *pflag.Flag) {
			if f.names[flag.Name] {
				err = fmt.Errorf("--%s needs --prometheus URL", flag.Name)
			}
		})
		if err != nil {
			return err
		}
		return cli.Takes("one or more files, or - for standard input, or --prometheus URL", 1, -1)(cmd, files)
	}
	if len(files) > 0 {
		return fmt.Errorf("--prometheus takes no files, and got %q: a query goes after --query, in quotes", files[0])
	}
	for _, name := range fileOnlyFlags {
		if flags.Changed(name) {
			return fmt.Errorf("--%s is for files, and not for --prometheus", name)
		}
	}
	return nil
}

// analyzePrometheus judges a server's history, and shows how far it has come.
func (a *app) analyzePrometheus(
	ctx context.Context, query harness.PrometheusQuery, reading harness.LogOptions, judging harness.JudgeOptions,
) (*result.Result, error) {
	line := progressLine{to: a.stderr}
	defer line.clear()
	last := time.Now()
	query.Progress = func(share float64, series int) {
		text := fmt.Sprintf("fetching %d series: %.0f%%", series, 100*share)
		if share == 1 {
			text = fmt.Sprintf("judging %d series", series)
		}
		if width, ok := cli.TerminalWidth(line.to); ok {
			line.draw(text, width)
		} else if time.Since(last) >= shortestGap {
			fmt.Fprintln(line.to, text)
			last = time.Now()
		}
	}
	return harness.AnalyzePrometheus(ctx, query, reading, judging)
}
