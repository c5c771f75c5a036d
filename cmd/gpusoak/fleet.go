package main

import (
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/gpusoak/gpusoak/cmd/internal/cli"
	"github.com/gpusoak/gpusoak/cmd/internal/saved"
	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports"
)

func (a *app) fleetCommand() *cobra.Command {
	var out output
	var dir string
	var gpus uint16
	cmd := &cobra.Command{
		Use:   "fleet RUN…",
		Short: "Report on many nodes' runs by driver version and GPU model",
		Long: `Take the runs of many nodes together, however they were gathered: group the nodes
by driver version and GPU model, and say which failures follow the driver and which
nodes stand out. Each RUN is a run directory, a bundle or a result.json.

It exits as the worst node's run did. A run that cannot be read is named, and
gives 2 unless another fails.`,
		Example: `  gpusoak fleet runs/* --gpus 8 --out before-upgrade
  gpusoak fleet runs/*/result.json --format junit > junit.xml`,
		Args: cli.Takes("a run for each node", 1, -1),
	}
	out.Bind(cmd, reports.OverviewFormats())
	cmd.Flags().StringVar(&dir, "out", "", "also copy the runs into a new or empty `DIR`, and save the fleet's "+resultFile+" and reports there")
	cmd.Flags().Uint16Var(&gpus, "gpus", 0, "the `NUMBER` of GPUs that each node has, so that those outside its run are listed as untested")
	cmd.RunE = func(_ *cobra.Command, runs []string) error {
		if slices.Contains(runs, "") {
			return errors.New("the path of a run is empty")
		}
		var nodes []harness.FleetNode
		for _, run := range runs {
			nodes = append(nodes, harness.FleetNode{Run: run, GPUs: int(gpus)})
		}
		f, err := a.gather(dir, nodes)
		if f == nil {
			return err
		}
		return a.printGathered(&out, dir, f, err)
	}
	return cmd
}

func (a *app) gather(dir string, nodes []harness.FleetNode) (*result.Fleet, error) {
	if dir == "" {
		return harness.Fleet(nodes)
	}
	if err := makeEmptyDir(dir); err != nil {
		return nil, err
	}
	f, err := saved.Fleet(dir, nodes)
	if err == nil {
		a.say("the fleet's " + resultFile + " and " + htmlFile + " are in " + dir)
	}
	return f, err
}

// printGathered lets a failure outrank a run that could not be read, as analyze does.
func (a *app) printGathered(out *output, dir string, f *result.Fleet, storeErr error) error {
	var unread []error
	for _, n := range f.Nodes {
		if n.Result == nil {
			unread = append(unread, fmt.Errorf("%s: %s", reports.Plain(n.Name), reports.Plain(n.Reason)))
		}
	}
	err := errors.Join(storeErr, a.printFleet(out, dir, f))
	if len(unread) > 0 && f.Verdict == result.Fail {
		a.complain(errors.Join(unread...))
		return err
	}
	return errors.Join(append(unread, err)...)
}

// printFleet has the links of a fleet that is stored in dir lead there from the
// working directory. JSON stays as the stored result is.
func (a *app) printFleet(out *output, dir string, f *result.Fleet) error {
	for i := range f.Nodes {
		if n := &f.Nodes[i]; n.Report != "" && dir != "" && out.Format != "json" {
			n.Report = filepath.Join(dir, n.Report)
		}
	}
	return a.print(out, f.Verdict, func(w io.Writer, o reports.Options) error { return reports.WriteFleet(w, f, o) })
}
