package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/gpusoak/gpusoak/cmd/kubectl-gpusoak/internal/api"
	"github.com/gpusoak/gpusoak/cmd/kubectl-gpusoak/internal/plan"
	"github.com/gpusoak/gpusoak/harness"
)

const (
	// Reading a node's state takes three requests. With this pause for each slot, all slots make 20 a second.
	pausePerSlot                = 150 * time.Millisecond
	shortestPause, longestPause = time.Second, 30 * time.Second
	// shortTry is how long a node that is stuck keeps its slot from others.
	shortTry = 10 * time.Second
	// A soak has hung once it has taken 1.25 times its length, plus this.
	overtime = 15 * time.Minute
)

// turn is a node on its way through the run. Its times come from this machine's
// clock, so that a node's wrong clock cannot make the plugin give up on its pod.
type turn struct {
	plan.Node
	out     *harness.FleetNode
	pod     string
	stage   Stage
	entered time.Time     // that stage, in this turn
	yielded bool          // it has given its slot up once
	first   time.Time     // when its first turn began
	logRead time.Duration // how long it had run when its log was last read
}

// step is what to do after reading a node's state.
type step int

const (
	wait  step = iota // read the state again later
	yield             // give up the slot, and go to the back of the queue
	over              // the node is done
)

// follow tracks a node until it is done. It reports false if the node should have another turn later.
func (c *collector) follow(ctx context.Context, t *turn) (bool, error) {
	if path, reason, ok := c.store.final(c.store.place(t.Name), c.JobName(t.Name)); ok {
		t.out.Run = path
		t.out.Reason = reason
		// The last collect may have been cut off between storing and releasing.
		return true, c.release(ctx, t)
	}
	if !t.yielded {
		t.first = time.Now()
	}
	t.stage = ""
	for {
		state, err := c.readState(ctx, t.Name, t.pod)
		if err != nil {
			return false, err
		}
		t.pod = state.pod
		state.Reason = c.mask(state.Reason)
		if state.Stage != t.stage {
			t.stage = state.Stage
			t.entered = time.Now()
			if t.stage == Running {
				c.Notice(t.Name + ": running")
			}
		}
		next, err := c.advance(ctx, t, state)
		if err == nil && next == wait {
			err = pause(ctx, c.pollInterval(t, state))
		}
		if err != nil || next != wait {
			return next == over, err
		}
	}
}

// pollInterval is short where a soak is likely to end: at its start, and at its length.
func (c *collector) pollInterval(t *turn, state State) time.Duration {
	least := max(shortestPause, time.Duration(min(c.Parallel, len(c.Nodes)))*pausePerSlot)
	if state.Stage != Running {
		return least
	}
	return max(least, min(longestPause, time.Since(t.entered)/10, (c.Length-time.Since(state.Since)).Abs()/2))
}

func (c *collector) advance(ctx context.Context, t *turn, state State) (step, error) {
	switch state.Stage {
	case Queued, Starting:
		return c.start(ctx, t, state)
	case Running:
		return c.awaitSoak(ctx, t)
	case Finished:
		return c.collectFinished(ctx, t, state)
	case Lost:
		if c.Now || state.permanent || max(time.Since(t.entered), time.Since(state.Since)) >= c.Patience {
			c.finishWithoutPod(t, state)
			return over, nil
		}
		return c.mayYield(t), nil
	}
	if state.podLost && c.KeepOnNode != "" {
		return c.recoverKept(ctx, t, state)
	}
	c.finishWithoutPod(t, state)
	return over, nil
}

func (c *collector) mayYield(t *turn) step {
	if !t.yielded && c.othersWait() {
		return yield
	}
	return wait
}

func (c *collector) start(ctx context.Context, t *turn, state State) (step, error) {
	jobs := c.client.Jobs(c.Namespace)
	name := c.JobName(t.Name)
	waited := time.Since(t.entered)
	if state.Stage == Queued && state.Reason == "" && !c.Now {
		return wait, jobs.Patch(ctx, name, api.Change{Suspend: new(false)})
	}
	down := state.Stage == Queued && !state.Since.IsZero()
	tried := down || waited >= min(shortTry, c.Patience)
	if tried && state.Reason == "" {
		state.Reason = c.mask(c.warning(ctx, state))
	}
	stuck := tried && state.Reason != ""
	switch {
	case c.Now:
		t.out.Reason = cmp.Or(state.Reason, "its pod has not started")
		return over, nil
	case state.permanent, waited >= c.Patience, stuck && time.Since(t.first) >= c.Patience:
		t.out.Reason = cmp.Or(state.Reason, fmt.Sprintf("its pod did not start in %s (--patience)", c.Patience))
		// Left alone, it could start at any time and with nobody to fetch its record.
		return over, jobs.Patch(ctx, name,
			api.Change{Suspend: new(true), Annotations: map[string]string{reasonAnnotation: t.out.Reason}})
	case stuck && c.mayYield(t) == yield:
		c.Notice(fmt.Sprintf("%s: %s; it is tried again after the others", t.Name, state.Reason))
		return yield, jobs.Patch(ctx, name, api.Change{Suspend: new(true)})
	}
	return wait, nil
}

func (c *collector) awaitSoak(ctx context.Context, t *turn) (step, error) {
	hung := c.Length > 0 && time.Since(t.entered) > c.Length+c.Length/4+overtime
	if !c.Now && !hung {
		c.relayWarnings(ctx, t)
		return wait, nil
	}
	t.out.Reason = "it was still running"
	if hung {
		t.out.Reason += " long after its time, and was stopped"
	}
	if err := c.fetch(ctx, t, receipt{Final: hung}); errors.Is(err, errFetchFailed) {
		t.out.Reason += ", and " + c.mask(err.Error())
	} else if err != nil {
		return over, err
	}
	if !hung {
		return over, nil
	}
	return over, c.client.Jobs(c.Namespace).
		Patch(ctx, c.JobName(t.Name), api.Change{Suspend: new(true), Annotations: annotations(t)})
}

// collectFinished fetches a finished node's record. If that fails, the record stays for a later collect.
func (c *collector) collectFinished(ctx context.Context, t *turn, state State) (step, error) {
	t.out.Reason = state.Reason
	err := c.fetch(ctx, t, receipt{Final: true, Verdict: state.Verdict})
	switch {
	case err == nil:
		return over, c.release(ctx, t)
	case !errors.Is(err, errFetchFailed):
		return over, err
	case c.Now || time.Since(t.entered) >= c.Patience:
		state.Reason = c.mask(err.Error())
		c.finishWithoutPod(t, state)
		return over, nil
	}
	return c.mayYield(t), nil
}

// release notes where a record went. A pod that reserves GPUs then goes, to free
// them; any other stays, so that its record can be collected again.
func (c *collector) release(ctx context.Context, t *turn) error {
	change := api.Change{Annotations: annotations(t)}
	if t.Request > 0 {
		change.Suspend = new(true)
	}
	return c.client.Jobs(c.Namespace).Patch(ctx, c.JobName(t.Name), change)
}

func annotations(t *turn) map[string]string {
	return map[string]string{reasonAnnotation: t.out.Reason, collectedAnnotation: t.out.Run}
}

// finishWithoutPod ends a node whose pod is gone, with whatever an earlier collect fetched.
func (c *collector) finishWithoutPod(t *turn, state State) {
	if path, reason, ok := c.store.final(state.Collected, c.JobName(t.Name)); ok {
		t.out.Run = path
		t.out.Reason = reason
		return
	}
	t.out.Run = c.store.partial(t.Name)
	t.out.Reason = state.Reason
	if state.Stage == Collected {
		t.out.Reason = fmt.Sprintf("its record was collected into %s, which is not here, and its pod is gone",
			state.Collected)
	}
}
