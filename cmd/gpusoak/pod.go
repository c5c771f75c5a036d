package main

import (
	"bufio"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/gpusoak/gpusoak/cmd/internal/cli"
	"github.com/gpusoak/gpusoak/cmd/internal/parcel"
)

// podCommands are the hidden commands that the kubectl plugin runs in its pods.
func (a *app) podCommands() []*cobra.Command {
	// hold keeps a pod alive after its soak, until the record has been fetched.
	hold := &cobra.Command{
		Use:    parcel.HoldCommand,
		Hidden: true,
		Args:   cli.Takes("no arguments", 0, 0),
		Run: func(cmd *cobra.Command, _ []string) {
			ctx, stop := signal.NotifyContext(cmd.Context(), syscall.SIGINT, syscall.SIGTERM)
			defer stop()
			<-ctx.Done()
		},
	}
	// send writes the record to standard output.
	send := &cobra.Command{
		Use:    parcel.SendCommand + " RUN",
		Hidden: true,
		Args:   cli.Takes("one run directory", 1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			out := bufio.NewWriterSize(a.stdout, 64<<10)
			if err := parcel.Pack(out, args[0]); err != nil {
				return err
			}
			return out.Flush()
		},
	}
	return []*cobra.Command{hold, send}
}
