package main

import (
	"bufio"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/gpusoak/gpusoak/cmd/internal/cli"
	"github.com/gpusoak/gpusoak/cmd/internal/parcel"
)

// podCommands are run by the kubectl plugin's pods: one keeps a pod and its
// record there after the soak, and the other sends the record.
func (a *app) podCommands() []*cobra.Command {
	return []*cobra.Command{{
		Use: parcel.HoldCommand, Hidden: true, Args: cli.Takes("no arguments", 0, 0),
		Run: func(cmd *cobra.Command, _ []string) {
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
			defer stop()
			<-ctx.Done()
		},
	}, {
		Use: parcel.SendCommand + " RUN", Hidden: true, Args: cli.Takes("one run directory", 1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			out := bufio.NewWriterSize(a.stdout, 64<<10)
			if err := parcel.Pack(out, args[0]); err != nil {
				return err
			}
			return out.Flush()
		},
	}}
}
