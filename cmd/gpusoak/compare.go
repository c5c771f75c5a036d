package main

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/gpusoak/gpusoak/cmd/internal/cli"
	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/reports"
)

func (a *app) compareCommand() *cobra.Command {
	var flags overviewFlags
	cmd := &cobra.Command{
		Use:   "compare OLD NEW",
		Short: "Say what got worse from one run or fleet to another",
		Long: `Set two runs side by side, as the gate for a driver upgrade or an agent's new
release. OLD and NEW are run directories, bundles or result.json files. They may
also be fleets: before and after an upgrade, or the rest and then the canaries.

It exits 1 for a new failure, a leak that is faster or a memory level that rose;
3 when a pass became inconclusive or absent, or the runs cannot be compared; and
otherwise 0, even if both runs fail in the same way.`,
		Example: `  gpusoak compare before-upgrade after-upgrade
  gpusoak compare v1.3.1/result.json v1.3.2/result.json --out comparison
  gpusoak compare the-rest canaries`,
		Args: cli.Takes("two runs or fleets, the old and the new", 2, 2),
	}
	flags.bind(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		c, err := harness.Compare(args[0], args[1])
		if err != nil {
			return err
		}
		return flags.printAndSave(a, c.Verdict, func(w io.Writer, o reports.Options) error {
			return reports.WriteComparison(w, c, o)
		})
	}
	return cmd
}
