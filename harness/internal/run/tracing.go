package run

import (
	"context"
	"math/bits"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/run/trace"
	"github.com/gpusoak/gpusoak/scenarios"
)

// prepareTracer changes the agents that are traced or sped up, if there are any.
func (r *runner) prepareTracer(ctx context.Context, agents []scenarios.Agent) (err error) {
	if !slices.ContainsFunc(agents, trace.Applies) {
		return nil
	}
	r.tracer, err = trace.Prepare(ctx, trace.Config{
		Dir:     r.Dir,
		Pool:    r.tracePool,
		Secrets: r.secrets,
		Notice:  r.Notice,
		Planned: r.planned.Duration(),
	}, agents)
	return err
}

func (r *runner) treeOf(entry int) (tree trace.Tree) {
	tree.Agent, tree.Container, tree.Processes = r.watcher.Tree(entry)
	return tree
}

// readHeapsAtRest reads whole repeats, so that their phases can be compared. A long run has ever fewer of them read.
func (r *runner) readHeapsAtRest(t turn) {
	const firstRepeats = 16
	every := 1 << bits.Len(uint(t.repeat/firstRepeats))
	// A repeat is measured from the last rest of the one before it.
	if t.repeat%every == 0 || (t.repeat+1)%every == 0 {
		r.tracer.ReadAtRest()
	}
}
