// Package rollout takes a plan through a cluster: it creates the objects, lets
// the Jobs go a few at a time, fetches their records and removes it all. Its
// whole state is in the cluster, so any step can be cut off and taken up again.
package rollout

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/gpusoak/gpusoak/cmd/kubectl-gpusoak/internal/api"
	"github.com/gpusoak/gpusoak/cmd/kubectl-gpusoak/internal/plan"
)

// callsAtOnce is enough to reach the client's rate over a slow link.
const callsAtOnce = 10

// Run is a plan that is in a cluster.
type Run struct {
	*plan.Plan
	client    *api.Client
	submitted bool
}

// Start creates a run's objects, with every Job suspended. If the cluster
// refuses one, it removes the others.
func Start(ctx context.Context, client *api.Client, p *plan.Plan, secret *corev1.Secret) (*Run, error) {
	stored, err := p.ConfigMap()
	if err == nil {
		err = client.ConfigMaps(p.Namespace).Create(ctx, stored)
	}
	if apierrors.IsAlreadyExists(err) {
		return nil, fmt.Errorf("namespace %s already has a run named %s: "+
			"collect or clean that one, or give another --name", p.Namespace, p.Name)
	}
	if err != nil {
		return nil, fmt.Errorf("store the plan: %w", err)
	}
	r := &Run{Plan: p, client: client}
	err = client.Secrets(p.Namespace).Create(ctx, secret)
	if err != nil {
		err = fmt.Errorf("store the scenario: %w", err)
	} else {
		err = r.submit(ctx)
	}
	if err != nil && ctx.Err() == nil {
		if left := r.Clean(ctx, func(string) {}); left != nil {
			err = errors.Join(err, fmt.Errorf("some of run %s is left in the cluster: %w", p.Name, left))
		}
	}
	return r, err
}

// submit creates what is not there yet.
func (r *Run) submit(ctx context.Context) error {
	if r.Needs.Account() {
		if err := r.client.Accounts(r.Namespace).Ensure(ctx, r.Account()); err != nil {
			return fmt.Errorf("make a service account: %w", err)
		}
	}
	for _, namespace := range r.Needs.ListPods {
		role, binding := r.Access(namespace)
		err := r.client.Roles(namespace).Ensure(ctx, role)
		if err == nil {
			err = r.client.Bindings(namespace).Ensure(ctx, binding)
		}
		if err != nil {
			return fmt.Errorf("let the run find its agent in namespace %s: %w", namespace, err)
		}
	}
	err := each(ctx, r.Tested(),
		func(ctx context.Context, n plan.Node) error { return r.client.Jobs(r.Namespace).Ensure(ctx, r.Job(n)) })
	if err != nil {
		return fmt.Errorf("create a Job: %w", err)
	}
	r.submitted = true
	return r.client.ConfigMaps(r.Namespace).
		Patch(ctx, plan.ObjectName(r.Name), api.Change{Annotations: map[string]string{plan.Submitted: "true"}})
}

// each stops at the first error.
func each[T any](ctx context.Context, items []T, call func(context.Context, T) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(callsAtOnce)
	for _, item := range items {
		group.Go(func() error { return call(ctx, item) })
	}
	return group.Wait()
}

// Open finds a run by its name.
func Open(ctx context.Context, client *api.Client, namespace, name string) (*Run, error) {
	if err := plan.CheckName(name); err != nil {
		return nil, err
	}
	stored, err := client.ConfigMaps(namespace).Get(ctx, plan.ObjectName(name))
	if err != nil {
		return nil, fmt.Errorf("look for run %s: %w", name, err)
	}
	if stored == nil {
		return nil, fmt.Errorf("namespace %s has no run named %s; "+
			"kubectl gpusoak status lists those that it has", namespace, name)
	}
	p, err := plan.Read(stored)
	if err != nil {
		return nil, err
	}
	return &Run{Plan: p, client: client, submitted: stored.Annotations[plan.Submitted] != ""}, nil
}

// Summary is a line in the list of runs.
type Summary struct {
	Name     string    `json:"name"`
	Scenario string    `json:"scenario"`
	Nodes    int       `json:"nodes"`
	Created  time.Time `json:"created"`
}

// List gives the runs of a namespace. Notice takes why one could not be read.
func List(ctx context.Context, client *api.Client, namespace string, notice func(string)) ([]Summary, error) {
	runs := []Summary{}
	for stored, err := range client.ConfigMaps(namespace).All(ctx, api.Filter{Labels: plan.RunLabel}) {
		if err != nil {
			return nil, fmt.Errorf("list the runs: %w", err)
		}
		if p, err := plan.Read(stored); err != nil {
			notice(err.Error())
		} else {
			runs = append(runs, Summary{p.Name, p.Scenario, len(p.Nodes), p.Created})
		}
	}
	return runs, nil
}

func pause(ctx context.Context, length time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(length):
		return nil
	}
}
