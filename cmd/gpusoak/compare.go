package main

import (
	"errors"
	"io"

	"github.com/spf13/cobra"

	"github.com/gpusoak/gpusoak/cmd/internal/cli"
	"github.com/gpusoak/gpusoak/cmd/internal/gate"
	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports"
)

func (a *app) compareCommand() *cobra.Command {
	var flags overviewFlags
	var fixed bool
	cmd := &cobra.Command{
		Use:   "compare OLD NEW",
		Short: "Say what got worse from one run or fleet to another",
		Long: `Set two runs side by side, as the gate for a driver upgrade or an agent's new
release. OLD and NEW are run directories, bundles or result.json files. They may
also be fleets: before and after an upgrade, or the rest and then the canaries.

It exits 1 for a new failure, a leak that is faster or a memory level that rose;
3 when a pass became inconclusive or absent, or the runs cannot be compared; and
otherwise 0, even if both runs fail in the same way.

With --fixed it exits 0 only when what failed in OLD is shown to be gone in NEW: 1
if it is still there or something got worse, and 3 if NEW could have missed it.`,
		Example: `  gpusoak compare before-upgrade after-upgrade
  gpusoak compare v1.3.1/result.json v1.3.2/result.json --out comparison
  gpusoak compare --fixed --only leak:memory before-fix after-fix
  gpusoak compare the-rest canaries`,
		Args: cli.Takes("two runs or fleets, the old and the new", 2, 2),
	}
	flags.bind(cmd)
	flags.BindOnly(cmd)
	cmd.Flags().BoolVar(&fixed, "fixed", false, "exit 0 only when what failed in OLD is shown to be gone in NEW")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		c, err := compareAsAsked(&flags.Output, fixed, args[0], args[1])
		if err != nil {
			return err
		}
		var decision gate.Decision
		if flags.Only.Given() {
			decision = flags.Only.OfComparison(c)
		}
		return flags.printAndSave(a, flags.Outcome(c.Verdict, decision), func(w io.Writer, o reports.Options) error {
			return reports.WriteComparison(w, c, o)
		})
	}
	return cmd
}

func compareAsAsked(o *cli.Output, fixed bool, oldPath, newPath string) (*result.Comparison, error) {
	if fixed {
		if err := o.RefuseInconclusive("--fixed", "a fix that is not shown never passes", "pass"); err != nil {
			return nil, err
		}
		return harness.CompareFixed(oldPath, newPath, o.Only.Takes)
	}
	c, err := harness.Compare(oldPath, newPath)
	if err == nil && c.New.Fleet != nil && o.Only.Given() {
		return nil, errors.New("--only is for comparing two runs; for a fleet, use gpusoak report FLEET --only")
	}
	return c, err
}
