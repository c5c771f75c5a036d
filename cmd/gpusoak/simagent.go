package main

import (
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/gpusoak/gpusoak/workloads/sim"
)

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
