package rollout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/gpusoak/gpusoak/cmd/internal/parcel"
	"github.com/gpusoak/gpusoak/cmd/kubectl-gpusoak/internal/plan"
)

// errFetchFailed affects one node only. Any other error of fetch is on this machine, and ends the collection.
var errFetchFailed = errors.New("its record could not be fetched")

// fetch stores a node's record, with the reason that the node has now. A final
// one is never fetched again into this directory.
func (c *collector) fetch(ctx context.Context, t *turn, r receipt) error {
	c.fetches <- struct{}{}
	defer func() { <-c.fetches }()
	stream, sink := io.Pipe()
	sending, stop := context.WithCancel(ctx)
	defer stop()
	sent := make(chan error, 1)
	go func() {
		err := c.client.Exec(sending, c.Namespace, t.pod, plan.RecordContainer, plan.SendCommand(), sink)
		sent <- err
		sink.Close()
	}()
	r.Job = c.JobName(t.Name)
	r.Reason = t.out.Reason
	path, err := c.store.put(t.Name, stream, &r)
	// An exec that failed by itself has said so before the stream ended.
	var cause error
	select {
	case cause = <-sent:
	default:
	}
	stream.Close()
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, parcel.ErrDamaged):
		return fmt.Errorf("%w (%w)", errFetchFailed, cmp.Or(cause, err))
	case err != nil:
		return fmt.Errorf("store the record of %s, which its pod still has: %w", t.Name, err)
	}
	t.out.Run = path
	t.out.Reason = r.Reason
	if path == "" && t.out.Reason == "" {
		t.out.Reason = "its pod had no record"
	}
	return nil
}
