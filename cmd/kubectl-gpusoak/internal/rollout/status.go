package rollout

import (
	"context"
	"fmt"
	"regexp"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/gpusoak/gpusoak/cmd/kubectl-gpusoak/internal/api"
	"github.com/gpusoak/gpusoak/cmd/kubectl-gpusoak/internal/plan"
)

// readState reads one node's state. The name of its pod, where that is known, saves
// the server a search.
func (r *Run) readState(ctx context.Context, node, pod string) (State, error) {
	var s snapshot
	var err error
	name := r.JobName(node)
	if pod != "" {
		s.pod, err = r.client.Pods(r.Namespace).Get(ctx, pod)
	}
	if err == nil && s.pod == nil {
		var pods map[string]*corev1.Pod
		pods, err = r.pods(ctx, plan.JobLabel+"="+name)
		s.pod = pods[name]
	}
	if err == nil {
		s.job, err = r.client.Jobs(r.Namespace).Get(ctx, name)
	}
	if err == nil {
		s.node, err = r.client.Nodes().Get(ctx, node)
	}
	if err != nil {
		return State{}, fmt.Errorf("look at node %s: %w", node, err)
	}
	return r.stateOf(node, s), nil
}

func (r *Run) stateOf(node string, s snapshot) State {
	state := s.state()
	if s.job == nil && !r.submitted {
		state = State{Stage: Queued}
	}
	state.Node = node
	return state
}

// pods gives the newest pod of each Job, with its large fields dropped to save memory.
func (r *Run) pods(ctx context.Context, selector string) (map[string]*corev1.Pod, error) {
	newest := map[string]*corev1.Pod{}
	for pod, err := range r.client.Pods(r.Namespace).All(ctx, api.Filter{Labels: selector}) {
		if err != nil {
			return nil, fmt.Errorf("list the pods: %w", err)
		}
		pod.Spec = corev1.PodSpec{NodeName: pod.Spec.NodeName}
		pod.ManagedFields = nil
		job := pod.Labels[plan.JobLabel]
		if other := newest[job]; other == nil || other.CreationTimestamp.Before(&pod.CreationTimestamp) {
			newest[job] = pod
		}
	}
	return newest, nil
}

func (r *Run) jobs(ctx context.Context) (map[string]*batchv1.Job, error) {
	jobs := map[string]*batchv1.Job{}
	for job, err := range r.client.Jobs(r.Namespace).All(ctx, api.Filter{Labels: plan.Selector(r.Name)}) {
		if err != nil {
			return nil, fmt.Errorf("list the Jobs: %w", err)
		}
		job.Spec = batchv1.JobSpec{Suspend: job.Spec.Suspend}
		job.ManagedFields = nil
		jobs[job.Name] = job
	}
	return jobs, nil
}

// Status gives the state of every node, in the plan's order. It asks after
// only those nodes from which a record is awaited.
func (r *Run) Status(ctx context.Context) ([]State, error) {
	jobs, err := r.jobs(ctx)
	if err != nil {
		return nil, err
	}
	pods, err := r.pods(ctx, plan.Selector(r.Name))
	if err != nil {
		return nil, err
	}
	states := make([]State, len(r.Nodes))
	var awaited []int
	for i, n := range r.Nodes {
		name := r.JobName(n.Name)
		states[i] = r.stateOf(n.Name, snapshot{jobs[name], pods[name], &corev1.Node{}})
		switch {
		case n.Skip != "":
			states[i] = State{Node: n.Name, Stage: Ended, Reason: n.Skip}
		case states[i].Stage != Queued && states[i].Stage != Ended && states[i].Collected == "":
			awaited = append(awaited, i)
		}
	}
	return states, each(ctx, awaited, func(ctx context.Context, i int) error {
		node := r.Nodes[i].Name
		name := r.JobName(node)
		found, err := r.client.Nodes().Get(ctx, node)
		states[i] = r.stateOf(node, snapshot{jobs[name], pods[name], found})
		if states[i].Stage == Starting && states[i].Reason == "" {
			states[i].Reason = r.warning(ctx, states[i])
		}
		return err
	})
}

var podName = regexp.MustCompile(`pods "[^"]*" is `)

// warning gives the cluster's latest warning about a Job that does not start. Only an event
// tells of a pod that was refused, or whose sandbox cannot be made.
func (r *Run) warning(ctx context.Context, state State) string {
	about, text := state.pod, "its pod did not start"
	if about == "" {
		about = r.JobName(state.Node)
		text = "its Job could not make a pod"
	}
	var latest *corev1.Event
	warnings := api.Filter{Fields: "type=Warning,involvedObject.name=" + about}
	for event, err := range r.client.Events(r.Namespace).All(ctx, warnings) {
		// A user who may not read events just gets a less exact reason.
		if err == nil && (latest == nil || latest.LastTimestamp.Before(&event.LastTimestamp)) {
			latest = event
		}
	}
	if latest == nil {
		return ""
	}
	// Without the pod's name, a report can list nodes with the same problem together.
	return text + detail("", podName.ReplaceAllString(latest.Message, ""))
}
