package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	corev1 "k8s.io/api/core/v1"

	"github.com/gpusoak/gpusoak/cmd/kubectl-gpusoak/internal/api"
	"github.com/gpusoak/gpusoak/cmd/kubectl-gpusoak/internal/plan"
	"github.com/gpusoak/gpusoak/workloads/sim"
)

// nodeFlags choose the nodes, and what differs between them.
type nodeFlags struct {
	selector    string
	names       []string
	gpus        int
	driverLabel string
}

func (f *nodeFlags) bind(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVarP(&f.selector, "selector", "l", "", "soak the nodes with these `LABELS`, as for kubectl get nodes")
	flags.StringSliceVar(&f.names, "node", nil, "soak the node `NAME`; may be repeated")
	flags.IntVar(&f.gpus, "gpus", 0,
		"reserve `N` GPUs on each node (default: all that it offers; none with --runtime-class or --driver sim)")
	flags.StringVar(&f.driverLabel, "driver-label", "",
		"with --driver sim, simulate on each node the version in its label `KEY`")
}

func (f *nodeFlags) check(cmd *cobra.Command, soak *soakFlags) error {
	var all []error
	switch selected := cmd.Flags().Changed("selector"); {
	case selected == (len(f.names) > 0):
		all = append(all, errors.New("choose the nodes with either --selector or --node"))
	case selected:
		all = append(all, plan.CheckSelector(f.selector))
	}
	for _, name := range f.names {
		all = append(all, plan.CheckNode(name))
	}
	if cmd.Flags().Changed("gpus") && f.gpus < 1 {
		all = append(all, errors.New("--gpus must be at least 1"))
	}
	if f.driverLabel != "" && soak.driver != "sim" {
		all = append(all, errors.New("--driver-label picks a simulated driver's version, and so needs --driver sim"))
	}
	return errors.Join(all...)
}

// choose gives the nodes in the order in which they will run. With no client, only their names are known.
func (f *nodeFlags) choose(
	ctx context.Context,
	client *api.Client,
	p *plan.Plan,
	soak *soakFlags,
	notice func(string),
) (nodes []plan.Node, err error) {
	withDRA := sync.OnceValue(func() map[string]bool { return nodesWithDRA(ctx, client) })
	toldOfShares := false
	describe := func(node *corev1.Node) plan.Node {
		offer := plan.OfferOf(node, p.Resource)
		n := f.describe(node, offer, p, soak)
		switch {
		case !f.reservesAll(p, soak):
		case offer.Units == 0 && withDRA()[node.Name]:
			n.Skip = onlyThroughDRA
		case offer.Sharing == plan.TimeSliced && n.Request > 1 && !toldOfShares:
			toldOfShares = true
			notice(fmt.Sprintf("the GPUs of %s are time-sliced, and its pod asks for all %d shares; "+
				"if its device plugin refuses that, use --gpus 1 or --runtime-class", n.Name, n.Request))
		}
		return n
	}
	if f.selector != "" {
		for node, err := range client.Nodes().All(ctx, api.Filter{Labels: f.selector}) {
			if err != nil {
				return nil, fmt.Errorf("list the nodes: %w", err)
			}
			nodes = append(nodes, describe(node))
		}
		if len(nodes) == 0 {
			return nil, fmt.Errorf("no node has the labels %s; kubectl get nodes --show-labels shows what they have",
				f.selector)
		}
		return nodes, nil
	}
	for i, name := range f.names {
		if slices.Contains(f.names[:i], name) {
			continue
		}
		if client == nil {
			nodes = append(nodes, f.assume(name, p, soak))
			continue
		}
		node, err := client.Nodes().Get(ctx, name)
		if err == nil && node == nil {
			err = errors.New("the cluster has none of that name")
		}
		if err != nil {
			return nil, fmt.Errorf("look for node %s: %w", name, err)
		}
		nodes = append(nodes, describe(node))
	}
	if client == nil && f.reservesAll(p, soak) {
		notice("no cluster was asked, so each Job reserves one GPU where a real run reserves all; " +
			"--gpus says how many")
	}
	if client == nil && f.driverLabel != "" {
		notice("no cluster was asked, so each Job simulates the default driver and not that of its node's label")
	}
	return nodes, nil
}

func (f *nodeFlags) reservesAll(p *plan.Plan, soak *soakFlags) bool {
	return f.gpus == 0 && p.Needs.GPU && p.RuntimeClass == "" && !soak.simulated()
}

func (f *nodeFlags) assume(name string, p *plan.Plan, soak *soakFlags) plan.Node {
	n := plan.Node{Name: name, Request: f.gpus}
	if f.reservesAll(p, soak) {
		n.Request = 1
	}
	if soak.simulated() {
		n.Driver = soak.driver
	}
	return n
}

func (f *nodeFlags) describe(node *corev1.Node, offer plan.Offer, p *plan.Plan, soak *soakFlags) plan.Node {
	n := f.assume(node.Name, p, soak)
	n.GPUs = offer.GPUs
	if offer.Resource != p.Resource {
		n.Resource = offer.Resource
	}
	if f.reservesAll(p, soak) {
		n.Request = offer.Units
		n.Skip = offer.WhyNotAll()
	}
	if f.driverLabel != "" {
		version, labelled := node.Labels[f.driverLabel]
		n.Driver = "sim:" + version
		switch {
		case !labelled:
			n.Skip = "it lacks the label " + f.driverLabel + ", which names the driver to simulate"
		case !slices.Contains(sim.Versions(), version):
			n.Skip = fmt.Sprintf("its label %s is %q, and the simulated drivers are %s", f.driverLabel, version,
				strings.Join(sim.Versions(), ", "))
		}
	}
	return n
}
