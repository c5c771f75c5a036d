package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/gpusoak/gpusoak/cmd/kubectl-gpusoak/internal/api"
	"github.com/gpusoak/gpusoak/cmd/kubectl-gpusoak/internal/plan"
	"github.com/gpusoak/gpusoak/scenarios"
)

// placePods finds the namespace of each agent that is named by its pod, so that the
// run is given access to that namespace only. With no client, the run's own is assumed.
func (a *app) placePods(ctx context.Context, client *api.Client, own string, s *scenarios.Scenario) error {
	for i := range s.Agents {
		agent := &s.Agents[i]
		given := agent.Namespace != ""
		if agent.Pod == "" {
			continue
		}
		agent.Namespace = cmp.Or(agent.Namespace, own)
		if client == nil {
			continue
		}
		found, pod, err := namespacesOf(ctx, client, agent.Namespace, agent.Pod)
		where := "namespace " + agent.Namespace
		if err == nil && len(found) == 0 && !given {
			found, pod, err = namespacesOf(ctx, client, "", agent.Pod)
			where = "any namespace"
		}
		switch {
		case err != nil:
			return fmt.Errorf("look for the pods with %s in %s (--pod-namespace names one): %w", agent.Pod, where, err)
		case len(found) == 0:
			return fmt.Errorf("no pod in %s has the labels %s", where, agent.Pod)
		case len(found) > 1:
			return fmt.Errorf("pods with %s are in the namespaces %s: name one with --pod-namespace", agent.Pod,
				strings.Join(found, ", "))
		case found[0] != agent.Namespace:
			agent.Namespace = found[0]
			a.say(fmt.Sprintf("the pods with %s are in namespace %s", agent.Pod, agent.Namespace))
		}
		if !plan.HasLoad(s) {
			continue
		}
		if notice := checkSight(agent, pod); notice != "" {
			a.say(notice)
		}
	}
	return nil
}

// namespacesOf lists the namespaces that have matching pods, and gives one of those pods.
// An empty namespace searches them all.
func namespacesOf(
	ctx context.Context,
	client *api.Client,
	namespace, selector string,
) (found []string, one *corev1.Pod, _ error) {
	for pod, err := range client.Pods(namespace).All(ctx, api.Filter{Labels: selector}) {
		if err != nil {
			return nil, nil, err
		}
		one = pod
		if !slices.Contains(found, pod.Namespace) {
			found = append(found, pod.Namespace)
		}
		if namespace != "" {
			break
		}
	}
	return found, one, nil
}
