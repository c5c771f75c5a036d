package rollout

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/gpusoak/gpusoak/cmd/kubectl-gpusoak/internal/api"
	"github.com/gpusoak/gpusoak/cmd/kubectl-gpusoak/internal/plan"
)

// stalled is how long to wait with no pod going away. It is more than the time that a pod has to stop.
const stalled = plan.Grace + time.Minute

// Clean removes every object of the run, and waits until its pods are gone.
// It deletes the plan last, so that a failed clean can be retried.
func (r *Run) Clean(ctx context.Context, notice func(string)) error {
	jobs, err := r.jobs(ctx)
	if err != nil {
		return err
	}
	all := slices.Collect(maps.Values(jobs))
	unfetched := slices.DeleteFunc(slices.Clone(all), func(job *batchv1.Job) bool {
		return job.Status.Active == 0 || job.Annotations[reasonAnnotation]+job.Annotations[collectedAnnotation] != ""
	})
	if r.KeepOnNode != "" {
		notice("each node that ran keeps its record under " + r.KeepOnNode + ", until you delete it there")
	} else if len(unfetched) > 0 {
		notice(fmt.Sprintf("dropping the records that were never collected: %d", len(unfetched)))
	}
	err = each(ctx, all, func(ctx context.Context, job *batchv1.Job) error {
		return r.client.Jobs(r.Namespace).Delete(ctx, job.Name)
	})
	if err == nil {
		err = r.awaitPods(ctx, notice)
	}
	if err != nil {
		return err
	}
	name := plan.ObjectName(r.Name)
	if err := errors.Join(r.revoke(ctx), remove(ctx, r.client.Secrets(r.Namespace), name, r.Name)); err != nil {
		return err
	}
	return r.client.ConfigMaps(r.Namespace).Delete(ctx, name)
}

// revoke removes the run's account and its rights.
func (r *Run) revoke(ctx context.Context) error {
	if !r.Needs.Account() {
		return nil
	}
	errs := []error{remove(ctx, r.client.Accounts(r.Namespace), plan.ObjectName(r.Name), r.Name)}
	for _, namespace := range r.Needs.ListPods {
		role, _ := r.Access(namespace)
		errs = append(errs, remove(ctx, r.client.Bindings(namespace), role.Name, r.Name),
			remove(ctx, r.client.Roles(namespace), role.Name, r.Name))
	}
	// If the start failed because the user lacks these rights, there is nothing to remove.
	if !r.submitted {
		errs = slices.DeleteFunc(errs, apierrors.IsForbidden)
	}
	return errors.Join(errs...)
}

// remove deletes an object, unless it only shares the name and is not the run's.
func remove[T api.Object, P interface {
	*T
	GetLabels() map[string]string
}](ctx context.Context, from api.Collection[T], name, run string) error {
	found, err := from.Get(ctx, name)
	if err != nil || found == nil || P(found).GetLabels()[plan.RunLabel] != run {
		return err
	}
	return from.Delete(ctx, name)
}

// awaitPods forces out only the pods of nodes that are down, which could never
// confirm their end. One that is stuck on a live node is worth a look.
func (r *Run) awaitPods(ctx context.Context, notice func(string)) error {
	pods := r.client.Pods(r.Namespace)
	for fewest, since := -1, time.Now(); ; {
		var left []*corev1.Pod
		for pod, err := range pods.All(ctx, api.Filter{Labels: plan.Selector(r.Name)}) {
			if err != nil {
				return fmt.Errorf("list the pods: %w", err)
			}
			left = append(left,
				&corev1.Pod{ObjectMeta: pod.ObjectMeta, Spec: corev1.PodSpec{NodeName: pod.Spec.NodeName}})
		}
		switch {
		case len(left) == 0:
			return nil
		case fewest < 0 || len(left) < fewest:
			fewest = len(left)
			since = time.Now()
		case time.Since(since) > stalled:
			return fmt.Errorf("%d of the run's pods will not stop, such as %s on node %s: "+
				"see whether a process there is stuck in the driver, and clean again",
				len(left), left[0].Name, left[0].Spec.NodeName)
		}
		err := each(ctx, left, func(ctx context.Context, pod *corev1.Pod) error {
			if pod.DeletionTimestamp == nil || pod.Spec.NodeName == "" {
				return pods.Delete(ctx, pod.Name)
			}
			node, err := r.client.Nodes().Get(ctx, pod.Spec.NodeName)
			down, _ := nodeProblem(node)
			if err != nil || down == "" || *pod.DeletionGracePeriodSeconds == 0 {
				return err
			}
			notice(fmt.Sprintf("%s is down, so its pod is removed without its word; "+
				"it stops the pod when it is back", pod.Spec.NodeName))
			return pods.Force(ctx, pod.Name)
		})
		err = errors.Join(err, pause(ctx, shortestPause))
		if err != nil {
			return err
		}
	}
}
