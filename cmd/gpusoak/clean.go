package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/gpusoak/gpusoak/cmd/internal/cli"
	"github.com/gpusoak/gpusoak/reports"
	"github.com/gpusoak/gpusoak/workloads"
)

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
			// A machine without Docker has no containers to remove. It is an error only
			// when DOCKER_HOST names an engine, and that engine does not answer.
			if errors.Is(err, workloads.ErrNoEngine) && os.Getenv("DOCKER_HOST") == "" {
				a.printError(err)
				err = nil
			}
			if len(removed) == 0 && err == nil {
				fmt.Fprintln(a.stdout, "nothing to remove")
			}
			return err
		},
	}
}
