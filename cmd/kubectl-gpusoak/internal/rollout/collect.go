package rollout

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/gpusoak/gpusoak/cmd/kubectl-gpusoak/internal/plan"
	"github.com/gpusoak/gpusoak/harness"
	"github.com/gpusoak/gpusoak/scenarios"
)

// fetchesAtOnce bounds the streams through the API server.
const fetchesAtOnce = 8

// Options say how to collect.
type Options struct {
	// Patience is how long a node may stay pending or lost.
	Patience time.Duration
	// Now takes each record as far as it has come, starts no node and gives up on none.
	Now bool
	// Notice takes a line each time that a node gets further.
	Notice func(string)
}

type collector struct {
	*Run
	Options
	store   *Store
	secrets []string
	fetches chan struct{}

	relayed atomic.Int64 // counts the nodes that have asked to have their logs read
	warned  sync.Map     // the warnings from those logs that have been passed on

	mu    sync.Mutex
	queue []*turn
	done  int
}

// Collect takes the run to its end, from wherever it stands, and gives every
// node of the plan with its record or its reason.
func (r *Run) Collect(ctx context.Context, store *Store, options Options) ([]harness.FleetNode, error) {
	c := &collector{Run: r, Options: options, store: store, fetches: make(chan struct{}, fetchesAtOnce)}
	if err := c.prepare(ctx); err != nil {
		return nil, err
	}
	states, err := r.Status(ctx)
	if err != nil {
		return nil, err
	}
	nodes := make([]harness.FleetNode, len(r.Nodes))
	var waiting []*turn
	for i, n := range r.Nodes {
		nodes[i] = harness.FleetNode{Name: n.Name, GPUs: n.GPUs, Reason: n.Skip}
		// Those that have begun go first, so that they count against --parallel.
		t := &turn{Node: n, out: &nodes[i], pod: states[i].pod}
		switch {
		case n.Skip != "":
			c.finish(t)
		case states[i].Stage != Queued:
			c.queue = append(c.queue, t)
		case c.Now:
			nodes[i].Reason = "its turn has not come"
			c.finish(t)
		default:
			waiting = append(waiting, t)
		}
	}
	c.queue = append(c.queue, waiting...)
	group, ctx := errgroup.WithContext(ctx)
	for range min(r.Parallel, len(c.queue)) {
		group.Go(func() error { return c.work(ctx) })
	}
	return nodes, group.Wait()
}

// prepare finishes a start that was cut off, and reads the variables that must be masked.
func (c *collector) prepare(ctx context.Context) error {
	stored, err := c.client.Secrets(c.Namespace).Get(ctx, plan.ObjectName(c.Name))
	switch {
	case err != nil:
		return fmt.Errorf("read the run's scenario: %w", err)
	case stored == nil && !c.submitted:
		return fmt.Errorf("run %s was cut off before anything started: clean it, and run it again", c.Name)
	case stored != nil:
		s, err := scenarios.Parse("the run's scenario", stored.Data[plan.ScenarioKey])
		if err != nil {
			return err
		}
		c.secrets = secretsOf(s)
	}
	if c.submitted || c.Now {
		return nil
	}
	return c.submit(ctx)
}

// secretsOf gives the lines of every variable, the longest first. One that is
// very short would match by chance.
func secretsOf(s *scenarios.Scenario) (secrets []string) {
	const shortest = 4
	for line := range strings.Lines(strings.Join(plan.Variables(s), "\n")) {
		line = strings.TrimSpace(line)
		if len(line) >= shortest {
			secrets = append(secrets, line)
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return secrets
}

// mask hides the scenario's variables in a reason, which may quote a pod's log.
func (c *collector) mask(text string) string {
	for _, secret := range c.secrets {
		text = strings.ReplaceAll(text, secret, "***")
	}
	return text
}

// work takes nodes from the queue, one at a time. The run has as many of these slots as --parallel says.
func (c *collector) work(ctx context.Context) error {
	for t := c.next(); t != nil; t = c.next() {
		over, err := c.follow(ctx, t)
		switch {
		case err != nil:
			return err
		case over:
			c.finish(t)
		default:
			c.mu.Lock()
			t.yielded = true
			c.queue = append(c.queue, t)
			c.mu.Unlock()
		}
	}
	return nil
}

func (c *collector) next() (t *turn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.queue) > 0 {
		t = c.queue[0]
		c.queue = c.queue[1:]
	}
	return t
}

// othersWait reports whether a node has not had a turn yet.
func (c *collector) othersWait() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.queue) > 0 && !c.queue[0].yielded
}

func (c *collector) finish(t *turn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.done++
	c.Notice(fmt.Sprintf("%s: %s [%d of %d]", t.Name, cmp.Or(t.out.Reason, "collected"), c.done, len(c.Nodes)))
}
