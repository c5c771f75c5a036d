package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"github.com/gpusoak/gpusoak/cmd/kubectl-gpusoak/internal/api"
	"github.com/gpusoak/gpusoak/cmd/kubectl-gpusoak/internal/plan"
	"github.com/gpusoak/gpusoak/cmd/kubectl-gpusoak/internal/rollout"
	"github.com/gpusoak/gpusoak/scenarios"
)

type runFlags struct {
	soak    soakFlags
	nodes   nodeFlags
	collect collectFlags
	dryRun  bool
}

func (a *app) runCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run SCENARIO (--selector LABELS | --node NAME) --image REF [-- COMMAND…]",
		Short: "Run a built-in scenario or a YAML file on each chosen node, and judge the fleet",
		Long: `Run a built-in scenario or a YAML file as one Job on each chosen node, a few at a
time, cordoned or not. Then fetch every record and judge the fleet.

After Ctrl-C or a disconnect, the nodes that have begun go on, and collect takes
the run up again. Its objects stay in the cluster until clean.

COMMAND is a program in the image: the job of idle-holders, and otherwise an agent.`,
		Example: `  kubectl gpusoak run driver-check --selector nvidia.com/gpu.present=true --image IMAGE
  kubectl gpusoak run driver-check --node gpu-7 --image IMAGE --runtime-class nvidia
  kubectl gpusoak run agent-leak --selector pool=canary --image IMAGE --duration 12h \
    --pod app=nvidia-dcgm-exporter --scrape http://127.0.0.1:9400/metrics
  kubectl gpusoak run driver-check --selector pool=test --image IMAGE --driver sim:560.35.03
  kubectl gpusoak run driver-check --node gpu-7 --image IMAGE --dry-run`,
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return scenarios.Names(), cobra.ShellCompDirectiveDefault
		},
	}
	f.soak.bind(cmd)
	f.nodes.bind(cmd)
	f.collect.bind(cmd)
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false,
		"print the manifests and create nothing; with --node, no cluster is asked")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		var command []string
		if at := cmd.ArgsLenAtDash(); at >= 0 {
			command = args[at:]
			args = args[:at]
		}
		if len(args) != 1 {
			return errors.New("run takes one scenario, and any command after --; gpusoak list names the built-ins")
		}
		s, err := f.soak.scenario(args[0], command)
		if err != nil {
			return err
		}
		err = errors.Join(f.soak.check(cmd, s), f.nodes.check(cmd, &f.soak), f.collect.Only.Validate(s))
		if err != nil {
			return err
		}
		return a.run(cmd.Context(), &f, s)
	}
	return cmd
}

func (a *app) run(ctx context.Context, f *runFlags, s *scenarios.Scenario) error {
	var client *api.Client // nil for a dry run that needs no cluster
	namespace, err := a.cluster.namespace()
	if !f.dryRun || f.nodes.selector != "" {
		client, namespace, err = a.connect()
	}
	if err != nil {
		return err
	}
	files, err := plan.TakeFiles(s)
	if err != nil {
		return err
	}
	if err := a.placePods(ctx, client, namespace, s); err != nil {
		return err
	}
	p := f.soak.plan(namespace, s)
	p.Nodes, err = f.nodes.choose(ctx, client, p, &f.soak, a.say)
	if err != nil {
		return err
	}
	if f.dryRun {
		return a.printManifests(p, s, files)
	}
	return a.start(ctx, &f.collect, client, p, p.Secret(s, files))
}

func (a *app) printManifests(p *plan.Plan, s *scenarios.Scenario, files plan.Files) error {
	for _, n := range p.Nodes {
		if n.Skip != "" {
			a.say(n.Name + " would get no Job: " + n.Skip)
		}
	}
	if maskSecrets(s) {
		a.say("the Secret's scenario has *** in place of passwords and tokens: put them back before you apply it")
	}
	if len(files) > 0 {
		a.say("the Secret's files of tokens and certificates are left empty: fill them in before you apply it")
	}
	return p.WriteYAML(a.stdout, s, files)
}

// start opens the fleet directory first, so that nothing starts if it cannot be used.
func (a *app) start(
	ctx context.Context,
	f *collectFlags,
	client *api.Client,
	p *plan.Plan,
	secret *corev1.Secret,
) error {
	store, err := rollout.OpenStore(f.dir(p), p)
	if err != nil {
		return err
	}
	if f.out == "" {
		// Remove the directories if nothing was collected. os.Remove leaves one that is not empty.
		defer os.Remove(runsDir)
		defer os.Remove(store.Dir)
	}
	defer store.Close()
	a.say(
		fmt.Sprintf("starting run %s in namespace %s; nodes: %d, at a time: %d", p.Name, p.Namespace, len(p.Nodes),
			min(p.Parallel, len(p.Nodes))),
	)
	run, err := rollout.Start(ctx, client, p, secret)
	if err != nil && ctx.Err() != nil {
		return a.leave(ctx, f, p, err)
	}
	if err != nil {
		return err
	}
	a.say("if this is cut off, take it up again with: " + f.commandFor(a, p))
	client.Patience = outage
	return a.collect(ctx, f, run, store)
}
