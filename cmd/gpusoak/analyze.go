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
	var server prometheusFlags
	cmd := &cobra.Command{
		Use:     "analyze FILE… | --prometheus URL",
		Short:   "Judge memory logs that you already have, or what Prometheus has",
		Long:    logsHelp + prometheusHelp,
		Example: logExamples + prometheusExamples,
		Args:    server.checkArgs,
	}
	out.Bind(cmd, reports.Formats())
	out.BindOnly(cmd)
	cli.Margins(cmd, &judging.Budget, &judging.Limit)
	cmd.Flags().StringVar(&dir, "out", "", saveUsage)
	bindLogFlags(cmd, &reading)
	server.bind(cmd)
	cmd.RunE = func(cmd *cobra.Command, files []string) error {
		judging.AllSamples = out.AllSamples()
		var r *result.Result
		var err error
		if len(files) > 0 {
			r, err = harness.Analyze(files, a.stdin, reading, judging)
		} else {
			r, err = a.analyzePrometheus(cmd.Context(), server.query, reading, judging)
		}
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
