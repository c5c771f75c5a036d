package main

import (
	"encoding/json"
	"fmt"
	"os"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/gpusoak/gpusoak/cmd/internal/cli"
	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/reports"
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
		config.Executable, err = os.Executable()
		if err != nil {
			return err
		}
		diagnoses := harness.Doctor(cmd.Context(), config)
		if format == "json" {
			return json.NewEncoder(a.stdout).Encode(diagnoses)
		}
		table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
		for _, d := range diagnoses {
			detail := reports.Plain(d.Detail)
			if d.OK {
				fmt.Fprintf(table, "ok\t%s\t%s\n", d.Name, detail)
				continue
			}
			fmt.Fprintf(table, "lacking\t%s\t%s\n", d.Name, detail)
			fmt.Fprintf(table, "\t\tNeeded for %s.\n\t\t%s\n", d.Needed, d.Fix)
		}
		return table.Flush()
	}
	return cmd
}
