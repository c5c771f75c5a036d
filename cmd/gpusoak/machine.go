package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/gpusoak/gpusoak/cmd/internal/cli"
	"github.com/gpusoak/gpusoak/cmd/internal/version"
	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/reports"
	"github.com/gpusoak/gpusoak/workloads"
	"github.com/gpusoak/gpusoak/workloads/sim"
)

func (a *app) doctorCommand() *cobra.Command {
	var config harness.Config
	var format string
	cmd := &cobra.Command{
		Use:     "doctor",
		Short:   "Say what this machine can run, and how to get what it lacks",
		Example: "  gpusoak doctor\n  gpusoak doctor --driver-root /run/nvidia/driver",
		Args:    cli.Takes("no arguments", 0, 0),
	}
	cmd.Flags().StringVar(&config.DriverRoot, "driver-root", "", "`DIR` under which the NVIDIA driver is installed")
	cli.Choice(cmd, &format, "format", "what goes to standard output", "text", "json")
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if config.Executable, err = os.Executable(); err != nil {
			return err
		}
		diagnoses := harness.Doctor(cmd.Context(), config)
		if format == "json" {
			return json.NewEncoder(a.stdout).Encode(diagnoses)
		}
		table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
		for _, d := range diagnoses {
			if d.OK {
				fmt.Fprintf(table, "ok\t%s\t%s\n", d.Name, reports.Plain(d.Detail))
			} else {
				fmt.Fprintf(table, "lacking\t%s\t%s\n\t\tNeeded for %s.\n\t\t%s\n", d.Name, reports.Plain(d.Detail), d.Needed, d.Fix)
			}
		}
		return table.Flush()
	}
	return cmd
}

func (a *app) cleanCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "clean",
		Short: "Remove the containers, images and scratch files that a killed run left",
		Long: `Remove the containers, images and scratch directories of your own runs on this
machine whose gpusoak is dead. Live runs, other users' runs and run directories
are left alone.`,
		Example: "  gpusoak clean",
		Args:    cli.Takes("no arguments", 0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			removed, err := workloads.Clean(cmd.Context())
			for _, name := range removed {
				fmt.Fprintln(a.stdout, "removed", reports.Plain(name))
			}
			// A machine with no engine has no containers, but one that was named must answer.
			if errors.Is(err, workloads.ErrNoEngine) && os.Getenv("DOCKER_HOST") == "" {
				a.complain(err)
				err = nil
			}
			if len(removed) == 0 && err == nil {
				fmt.Fprintln(a.stdout, "nothing to remove")
			}
			return err
		},
	}
}

func (a *app) simAgentCommand() *cobra.Command {
	return &cobra.Command{
		Use:                "sim-agent",
		Short:              "Be a small GPU monitor, healthy or with planted leaks, to try gpusoak on",
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
			defer stop()
			return sim.Agent(ctx, args, a.stdout)
		},
	}
}

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version and commit",
		Args:  cli.Takes("no arguments", 0, 0),
		Run:   func(*cobra.Command, []string) { fmt.Fprintln(a.stdout, "gpusoak", version.String()) },
	}
}
