package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/gpusoak/gpusoak/cmd/internal/cli"
	"github.com/gpusoak/gpusoak/cmd/internal/saved"
	"github.com/gpusoak/gpusoak/cmd/kubectl-gpusoak/internal/plan"
	"github.com/gpusoak/gpusoak/cmd/kubectl-gpusoak/internal/rollout"
	"github.com/gpusoak/gpusoak/reports"
)

const (
	runsDir = "gpusoak-runs"
	// defaultPatience outlasts a restart of the kubelet, and the pull of a small image.
	defaultPatience = 3 * time.Minute
)

// collectFlags are those that run and collect share.
type collectFlags struct {
	cli.Output
	out      string
	patience time.Duration
	now      bool
}

func (f *collectFlags) bind(cmd *cobra.Command) {
	f.Bind(cmd, reports.OverviewFormats())
	f.BindOnly(cmd)
	cmd.Flags().StringVar(&f.out, "out", "",
		"the fleet directory, a `DIR` that is new, empty or this run's (default: this run's under ./"+runsDir+")")
	cobra.CheckErr(cmd.MarkFlagDirname("out"))
	cli.Duration(cmd, &f.patience, "patience",
		"how long a node may stay pending or lost before it is inconclusive (default 3m)")
}

// dir is the fleet directory. Every command gives the same one for a run.
func (f *collectFlags) dir(p *plan.Plan) string {
	return cmp.Or(f.out, filepath.Join(runsDir, p.Created.UTC().Format("20060102-150405-")+p.Name))
}

// commandFor gives the command that takes the run up again.
func (f *collectFlags) commandFor(a *app, p *plan.Plan) string {
	return a.commandFor("collect", p, "--out", f.out, "--only", f.Only.String())
}

func (a *app) collectCommand() *cobra.Command {
	var f collectFlags
	cmd := &cobra.Command{
		Use:   "collect NAME",
		Short: "Take a run up again: start its queued nodes, fetch every record, and judge them",
		Long: `Take a run up from wherever it stands, as after a disconnect: wait for the nodes
that are running, start those that are queued, fetch each record, and judge the
fleet. It can be run any number of times, and fetches only what DIR lacks.`,
		Example: `  kubectl gpusoak collect upgrade
  kubectl gpusoak collect upgrade --now --out so-far
  kubectl gpusoak collect upgrade --format junit > fleet.xml`,
		Args:              cli.Takes("the name of one run", 1, 1),
		ValidArgsFunction: a.completeRun,
	}
	f.bind(cmd)
	cmd.Flags().BoolVar(&f.now, "now", false,
		"wait for nothing and start nothing: judge the records as far as they have come")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		run, err := a.open(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		store, err := rollout.OpenStore(f.dir(run.Plan), run.Plan)
		if err != nil {
			return err
		}
		defer store.Close()
		return a.collect(cmd.Context(), &f, run, store)
	}
	return cmd
}

func (a *app) collect(ctx context.Context, f *collectFlags, run *rollout.Run, store *rollout.Store) error {
	options := rollout.Options{Patience: cmp.Or(f.patience, defaultPatience), Now: f.now, Notice: a.say}
	nodes, err := run.Collect(ctx, store, options)
	if err != nil {
		return a.leave(ctx, f, run.Plan, err)
	}
	fleet, err := saved.Fleet(store.Dir, nodes)
	if fleet == nil {
		return err
	}
	outcome := f.FleetOutcome(fleet)
	a.exit = outcome.Code
	printErr := f.Print(a.stdout, outcome, func(w io.Writer, o reports.Options) error {
		return reports.WriteFleet(w, fleet, o)
	})
	if outcome.Notice != "" {
		a.say(outcome.Notice)
	}
	if err == nil {
		a.say(fmt.Sprintf("the records, %s and %s are in %s", saved.ResultFile, saved.HTMLFile, f.dir(run.Plan)))
	}
	if err == nil && !f.now {
		a.say("to remove the run from the cluster: " + a.commandFor("clean", run.Plan))
	}
	return errors.Join(err, printErr)
}

// leave tells the user how to continue a run that was cut off. Ctrl-C is not an error: it exits as inconclusive.
func (a *app) leave(ctx context.Context, f *collectFlags, p *plan.Plan, err error) error {
	advice := "nodes that have begun go on, and the others wait; to take the run up again: " + f.commandFor(a, p)
	if ctx.Err() == nil {
		return errors.Join(err, errors.New(advice))
	}
	a.say(advice)
	a.exit = cli.ExitInconclusive
	return nil
}

func (a *app) cleanCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "clean NAME",
		Short: "Stop a run, and remove all of it from the cluster",
		Long: `Stop a run and remove its Jobs, pods and other objects, and wait until they are
gone. Records that were not collected go with their pods. Fleet directories on
this machine are left alone.`,
		Example:           "  kubectl gpusoak clean upgrade",
		Args:              cli.Takes("the name of one run", 1, 1),
		ValidArgsFunction: a.completeRun,
		RunE: func(cmd *cobra.Command, args []string) error {
			run, err := a.open(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			if err := run.Clean(cmd.Context(), a.say); err != nil {
				return fmt.Errorf("clean run %s: %w", run.Name, err)
			}
			_, err = fmt.Fprintf(a.stdout, "removed run %s from namespace %s\n", run.Name, run.Namespace)
			return err
		},
	}
}
