package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gpusoak/gpusoak/cmd/kubectl-gpusoak/internal/api"
	"github.com/gpusoak/gpusoak/cmd/kubectl-gpusoak/internal/plan"
)

// recoverKept fetches the record that a lost pod left on its node. If it cannot, a later collect tries again.
func (c *collector) recoverKept(ctx context.Context, t *turn, state State) (step, error) {
	if state.stopping && !c.Now && time.Since(t.entered) < c.Patience+plan.Grace {
		return wait, nil // it is still ending its record
	}
	c.finishWithoutPod(t, state)
	kept := fmt.Sprintf("%s; its record stays in %s on the node", state.Reason, c.KeptDir(t.Name))
	if c.Now || state.stopping {
		t.out.Reason = kept + ", for a later collect"
		return over, nil
	}
	c.Notice(fmt.Sprintf("%s: %s; fetching its record from the node", t.Name, state.Reason))
	err := c.fetchKept(ctx, t)
	switch {
	case errors.Is(err, errFetchFailed):
		t.out.Reason = kept + ", as " + c.mask(err.Error())
		return over, nil
	case err != nil:
		return over, err
	}
	return over, c.client.Jobs(c.Namespace).Patch(ctx, c.JobName(t.Name), api.Change{Annotations: annotations(t)})
}

func (c *collector) fetchKept(ctx context.Context, t *turn) error {
	jobs := c.client.Jobs(c.Namespace)
	job := c.RecoveryJob(t.Node)
	if err := jobs.Ensure(ctx, job); err != nil {
		return fmt.Errorf("%w (%w)", errFetchFailed, err)
	}
	var err error
	t.pod, err = c.awaitRecordContainer(ctx, job.Name)
	if err == nil {
		err = c.fetch(ctx, t, receipt{Final: true, recovered: true})
	}
	return cmp.Or(err, jobs.Delete(ctx, job.Name))
}

// awaitRecordContainer gives the name of a Job's pod, once that can send its record.
func (c *collector) awaitRecordContainer(ctx context.Context, job string) (string, error) {
	why := "its Job made no pod"
	for began := time.Now(); time.Since(began) < c.Patience; {
		pods, err := c.pods(ctx, plan.JobLabel+"="+job)
		if err != nil {
			return "", err
		}
		// One that is being deleted is from an earlier try.
		if pod := pods[job]; pod != nil && pod.DeletionTimestamp == nil {
			if container(pod, plan.RecordContainer).Running != nil {
				return pod.Name, nil
			}
			problem, _ := startProblem(pod)
			why = cmp.Or(problem, "its pod did not start"+detail(pod.Status.Reason, pod.Status.Message))
		}
		if err := pause(ctx, shortestPause); err != nil {
			return "", err
		}
	}
	return "", fmt.Errorf("%w (%s)", errFetchFailed, why)
}
