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
	var out cli.Output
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
	out.BindOnly(cmd)
	cmd.Flags().StringVar(&dir, "out", "",
		"also copy the runs into a new or empty `DIR`, and save the fleet's "+saved.ResultFile+" and reports there")
	cmd.Flags().Uint16Var(&gpus, "gpus", 0,
		"the `NUMBER` of GPUs that each node has, so that those outside its run are listed as untested")
	cmd.RunE = func(_ *cobra.Command, runs []string) error {
		if slices.Contains(runs, "") {
			return errors.New("the path of a run is empty")
		}
		var nodes []harness.FleetNode
		for _, run := range runs {
			nodes = append(nodes, harness.FleetNode{Run: run, GPUs: int(gpus)})
		}
		f, err := a.judgeFleet(dir, nodes)
		if f == nil {
			return err
		}
		err = errors.Join(err, a.printFleet(&out, dir, f))
		return a.withUnreadable(out.FleetOutcome(f), unreadableRuns(f), err)
	}
	return cmd
}

// judgeFleet judges the nodes' runs together, and stores the fleet in dir unless that is empty.
func (a *app) judgeFleet(dir string, nodes []harness.FleetNode) (*result.Fleet, error) {
	if dir == "" {
		return harness.Fleet(nodes)
	}
	if err := makeEmptyDir(dir); err != nil {
		return nil, err
	}
	f, err := saved.Fleet(dir, nodes)
	if err == nil {
		a.say("the fleet's " + savedFiles + " are in " + dir)
	}
	return f, err
}

// unreadableRuns has an error for each node whose run could not be read.
func unreadableRuns(f *result.Fleet) error {
	var all error
	for _, node := range f.Nodes {
		if node.Result == nil {
			all = errors.Join(all, fmt.Errorf("%s: %s", reports.Plain(node.Name), reports.Plain(node.Reason)))
		}
	}
	return all
}

// printFleet prints a fleet that is stored in dir, or nowhere if dir is empty. The links
// to the nodes' reports are made to work from the working directory, except in
// JSON, which stays the same as the stored result.
func (a *app) printFleet(out *cli.Output, dir string, f *result.Fleet) error {
	if dir != "" && out.Format != "json" {
		for i, node := range f.Nodes {
			if node.Report != "" {
				f.Nodes[i].Report = filepath.Join(dir, node.Report)
			}
		}
	}
	write := func(w io.Writer, o reports.Options) error { return reports.WriteFleet(w, f, o) }
	return a.print(out, out.FleetOutcome(f), write)
}
