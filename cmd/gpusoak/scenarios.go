package main

import (
	"errors"
	"fmt"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/gpusoak/gpusoak/cmd/internal/cli"
	"github.com/gpusoak/gpusoak/reports"
	"github.com/gpusoak/gpusoak/scenarios"
)

func completeScenario(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	return scenarios.Names(), cobra.ShellCompDirectiveDefault
}

func describeLength(s *scenarios.Scenario) string {
	if s.Length() == 0 {
		return "as its job"
	}
	return s.Length().Round(time.Second).String()
}

func (a *app) listCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "list",
		Short:   "List the built-in scenarios",
		Example: "  gpusoak list",
		Args:    cli.Takes("no arguments", 0, 0),
		RunE: func(*cobra.Command, []string) error {
			table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
			for _, name := range scenarios.Names() {
				s, err := scenarios.Load(name)
				if err != nil {
					return err
				}
				fmt.Fprintf(table, "%s\t%s\t%s\n", name, describeLength(s), s.Description)
			}
			return table.Flush()
		},
	}
}

func (a *app) showCommand() *cobra.Command {
	var duration time.Duration
	cmd := &cobra.Command{
		Use:               "show NAME",
		Short:             "Print a built-in scenario, to read or to copy and change",
		Example:           "  gpusoak show agent-leak > mine.yaml\n  gpusoak show agent-leak --duration 12h",
		Args:              cli.Takes("the name of one scenario", 1, 1),
		ValidArgsFunction: completeScenario,
	}
	cli.Duration(cmd, &duration, "duration", "print it as it would run when fitted to this length")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		text, err := scenarios.Source(args[0])
		if err != nil {
			return err
		}
		if duration > 0 {
			s, err := scenarios.Load(args[0])
			if err != nil {
				return err
			}
			if err := s.Fit(duration); err != nil {
				return err
			}
			text = s.YAML()
		}
		_, err = a.stdout.Write(text)
		return err
	}
	return cmd
}

func (a *app) validateCommand() *cobra.Command {
	return &cobra.Command{
		Use:     "validate FILE…",
		Short:   "Check scenario files without running them",
		Example: "  gpusoak validate mine.yaml",
		Args:    cli.Takes("one or more scenario files", 1, -1),
		RunE: func(_ *cobra.Command, files []string) error {
			var mistakes error
			for _, file := range files {
				s, err := scenarios.Load(file)
				if err == nil {
					err = s.Validate()
				}
				if err != nil {
					mistakes = errors.Join(mistakes, err)
					continue
				}
				line := fmt.Sprintf("%s is valid: agents %d, phases %d, repeats %d, length %s",
					file, len(s.Agents), len(s.Phases), s.Repeat, describeLength(s))
				fmt.Fprintln(a.stdout, reports.Plain(line))
			}
			return mistakes
		},
	}
}
