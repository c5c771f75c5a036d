package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/gpusoak/gpusoak/cmd/internal/cli"
	"github.com/gpusoak/gpusoak/cmd/kubectl-gpusoak/internal/rollout"
	"github.com/gpusoak/gpusoak/reports"
)

func (a *app) statusCommand() *cobra.Command {
	var format string
	cmd := &cobra.Command{
		Use:   "status [NAME]",
		Short: "Say how far each node of a run has come, or list the runs",
		Long: `Say how far each node of a run has come, or with no NAME list the namespace's runs.
It changes nothing, and exits with 0 whatever the nodes' verdicts are.`,
		Example:           "  kubectl gpusoak status\n  kubectl gpusoak status upgrade",
		Args:              cli.Takes("the name of one run, or none", 0, 1),
		ValidArgsFunction: a.completeRun,
	}
	cli.Choice(cmd, &format, "format", "what goes to standard output", "text", "json")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return a.listRuns(cmd.Context(), format)
		}
		run, err := a.open(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		states, err := run.Status(cmd.Context())
		if err != nil {
			return err
		}
		if format == "json" {
			return json.NewEncoder(a.stdout).Encode(states)
		}
		return a.printStates(run, states)
	}
	return cmd
}

func (a *app) listRuns(ctx context.Context, format string) error {
	client, namespace, err := a.connect()
	if err != nil {
		return err
	}
	runs, err := rollout.List(ctx, client, namespace, a.say)
	switch {
	case err != nil:
		return err
	case format == "json":
		return json.NewEncoder(a.stdout).Encode(runs)
	case len(runs) == 0:
		a.say("namespace " + namespace + " has no runs")
		return nil
	}
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tSCENARIO\tNODES\tSTARTED")
	for _, run := range runs {
		fmt.Fprintf(table, "%s\t%s\t%d\t%s\n", run.Name, reports.Plain(run.Scenario), run.Nodes,
			run.Created.UTC().Format("2006-01-02 15:04 MST"))
	}
	return table.Flush()
}

func (a *app) printStates(run *rollout.Run, states []rollout.State) error {
	table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NODE\tSTAGE\tDETAIL")
	counts := map[rollout.Stage]int{}
	for _, s := range states {
		counts[s.Stage]++
		fmt.Fprintf(table, "%s\t%s\t%s\n", s.Node, s.Stage, reports.Plain(describe(s, run.Length)))
	}
	var totals []string
	stages := []rollout.Stage{
		rollout.Queued, rollout.Starting, rollout.Running, rollout.Finished, rollout.Collected,
		rollout.Lost, rollout.Ended,
	}
	for _, stage := range stages {
		if counts[stage] > 0 {
			totals = append(totals, fmt.Sprintf("%d %s", counts[stage], stage))
		}
	}
	fmt.Fprintf(table, "\n%s, on %d at a time: %s\n", reports.Plain(run.Scenario), min(run.Parallel, len(states)),
		strings.Join(totals, ", "))
	err := table.Flush()
	if counts[rollout.Queued] > 0 {
		a.say("queued nodes start only while run or collect is going: " + a.commandFor("collect", run.Plan))
	}
	return err
}

func describe(s rollout.State, length time.Duration) string {
	parts := []string{string(s.Verdict), s.Reason}
	if s.Stage == rollout.Running {
		parts[0] = max(0, time.Since(s.Since)).Round(time.Second).String()
		if length > 0 {
			parts[0] += " of " + length.Round(time.Second).String()
		}
	}
	if s.Collected != "" {
		parts = append(parts, "its record is in "+s.Collected)
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "; ")
}
