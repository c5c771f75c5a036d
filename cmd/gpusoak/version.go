package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/gpusoak/gpusoak/cmd/internal/cli"
	"github.com/gpusoak/gpusoak/cmd/internal/version"
)

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version and commit",
		Args:  cli.Takes("no arguments", 0, 0),
		Run:   func(*cobra.Command, []string) { fmt.Fprintln(a.stdout, "gpusoak", version.String()) },
	}
}
