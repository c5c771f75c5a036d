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
	// A look is three requests, so however many lanes there are, they make 20 a second.
	pausePerLane                = 150 * time.Millisecond
	shortestPause, longestPause = time.Second, 30 * time.Second
	// shortTry is how long a node that is stuck keeps its lane from others.
	shortTry = 10 * time.Second
	// A soak that takes a quarter more than its length, and this, has hung.
	overtime = 15 * time.Minute
)

// turn is a node on its way through the run. Its times are all this machine's,
// as a pod is never given up on the word of another clock.
type turn struct {
	plan.Node
	out     *harness.FleetNode
	pod     string
	stage   Stage
	entered time.Time // that stage, in this turn
	yielded bool      // it has given its lane up once
	first   time.Time // when its first turn began
}

// step is what comes of one look at a node.
type step int

const (
	wait  step = iota // and look again
	yield             // its lane, and go to the back of the queue
	over
)

// follow reports false for a node that is to have another turn.
func (c *collector) follow(ctx context.Context, t *turn) (bool, error) {
	if path, reason, ok := c.store.final(c.store.place(t.Name), c.JobName(t.Name)); ok {
		t.out.Run, t.out.Reason = path, reason
		// The last collect may have been cut off between storing and releasing.
		return true, c.release(ctx, t)
	}
	if !t.yielded {
		t.first = time.Now()
	}
	for t.stage = ""; ; {
		state, err := c.look(ctx, t.Name, t.pod)
		if err != nil {
			return false, err
		}
		if t.pod, state.Reason = state.pod, c.mask(state.Reason); state.Stage != t.stage {
			if t.stage, t.entered = state.Stage, time.Now(); t.stage == Running {
				c.Notice(t.Name + ": running")
			}
		}
		next, err := c.advance(ctx, t, state)
		if err == nil && next == wait {
			err = pause(ctx, c.gap(t, state))
		}
		if err != nil || next != wait {
			return next == over, err
		}
	}
}

// gap is short where a soak is likely to end: at its start, and at its length.
func (c *collector) gap(t *turn, state State) time.Duration {
	least := max(shortestPause, time.Duration(min(c.Parallel, len(c.Nodes)))*pausePerLane)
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
		return c.soak(ctx, t)
	case Finished:
		return c.take(ctx, t, state)
	case Lost:
		if c.Now || state.hopeless || max(time.Since(t.entered), time.Since(state.Since)) >= c.Patience {
			c.without(t, state)
			return over, nil
		}
		return c.mayYield(t), nil
	}
	c.without(t, state)
	return over, nil
}

func (c *collector) mayYield(t *turn) step {
	if !t.yielded && c.othersWait() {
		return yield
	}
	return wait
}

func (c *collector) start(ctx context.Context, t *turn, state State) (step, error) {
	jobs, name, waited := c.client.Jobs(c.Namespace), c.JobName(t.Name), time.Since(t.entered)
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
	case state.hopeless, waited >= c.Patience, stuck && time.Since(t.first) >= c.Patience:
		t.out.Reason = cmp.Or(state.Reason, fmt.Sprintf("its pod did not start in %s (--patience)", c.Patience))
		// Left alone, it could start at any time and with nobody to fetch its record.
		return over, jobs.Patch(ctx, name, api.Change{Suspend: new(true), Annotations: map[string]string{reasonNote: t.out.Reason}})
	case stuck && c.mayYield(t) == yield:
		c.Notice(fmt.Sprintf("%s: %s; it is tried again after the others", t.Name, state.Reason))
		return yield, jobs.Patch(ctx, name, api.Change{Suspend: new(true)})
	}
	return wait, nil
}

func (c *collector) soak(ctx context.Context, t *turn) (step, error) {
	hung := c.Length > 0 && time.Since(t.entered) > c.Length+c.Length/4+overtime
	if !c.Now && !hung {
		return wait, nil
	}
	if t.out.Reason = "it was still running"; hung {
		t.out.Reason += " long after its time, and was stopped"
	}
	if err := c.fetch(ctx, t, receipt{Final: hung}); errors.Is(err, errNotSent) {
		t.out.Reason += ", and " + c.mask(err.Error())
	} else if err != nil {
		return over, err
	}
	if !hung {
		return over, nil
	}
	return over, c.client.Jobs(c.Namespace).Patch(ctx, c.JobName(t.Name), api.Change{Suspend: new(true), Annotations: notes(t)})
}

// take leaves a record that would not come where it is, for a later collect.
func (c *collector) take(ctx context.Context, t *turn, state State) (step, error) {
	t.out.Reason = state.Reason
	err := c.fetch(ctx, t, receipt{Final: true, Verdict: state.Verdict})
	switch {
	case err == nil:
		return over, c.release(ctx, t)
	case !errors.Is(err, errNotSent):
		return over, err
	case c.Now || time.Since(t.entered) >= c.Patience:
		state.Reason = c.mask(err.Error())
		c.without(t, state)
		return over, nil
	}
	return c.mayYield(t), nil
}

// release notes where a record went. A pod that reserves GPUs then goes, to free
// them; any other stays, so that its record can be collected again.
func (c *collector) release(ctx context.Context, t *turn) error {
	change := api.Change{Annotations: notes(t)}
	if t.Request > 0 {
		change.Suspend = new(true)
	}
	return c.client.Jobs(c.Namespace).Patch(ctx, c.JobName(t.Name), change)
}

func notes(t *turn) map[string]string {
	return map[string]string{reasonNote: t.out.Reason, collectedNote: t.out.Run}
}

// without settles a node whose pod has nothing to give, with what an earlier collect got.
func (c *collector) without(t *turn, state State) {
	if path, reason, ok := c.store.final(state.Collected, c.JobName(t.Name)); ok {
		t.out.Run, t.out.Reason = path, reason
		return
	}
	t.out.Run, t.out.Reason = c.store.partial(t.Name), state.Reason
	if state.Stage == Collected {
		t.out.Reason = fmt.Sprintf("its record was collected into %s, which is not here, and its pod is gone", state.Collected)
	}
}
