package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/gpusoak/gpusoak/cmd/internal/cli"
	"github.com/gpusoak/gpusoak/cmd/internal/gate"
	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/reports"
)

func (a *app) historyCommand() *cobra.Command {
	var flags overviewFlags
	cmd := &cobra.Command{
		Use:   "history RUN…",
		Short: "Follow leak rates, memory levels and NVML's latency across many runs",
		Long: `Order runs by their start, follow each agent's leak rate and memory level and
NVML's latency, and mark where the driver or an agent changed version. Each RUN
is a run directory, a bundle or a result.json.

It exits 1 when the newest run is worse than those before by more than they
scatter, and 3 when there are fewer than three runs or the newest is unsettled.`,
		Example: `  gpusoak history gpusoak-runs/*-nightly
  gpusoak history nights/*/result.json --format html > history.html`,
		Args: cli.Takes("one or more runs", 1, -1),
	}
	flags.bind(cmd)
	cmd.RunE = func(_ *cobra.Command, paths []string) error {
		h, unreadable := harness.History(paths)
		if h == nil {
			return unreadable
		}
		outcome := flags.Outcome(h.Verdict, gate.Decision{})
		err := flags.printAndSave(a, outcome, func(w io.Writer, o reports.Options) error {
			return reports.WriteHistory(w, h, o)
		})
		return a.withUnreadable(outcome, unreadable, err)
	}
	return cmd
}
