package workloads

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/gpusoak/gpusoak/workloads/internal/worker"
)

// probeTimeout is how long CUDA may take to list its GPUs, on a node under heavy load.
const probeTimeout = time.Minute

// GPUs lists the UUIDs of the GPUs that CUDA shows on the host, which
// CUDA_VISIBLE_DEVICES may narrow.
//
// Not for outside use.
func (p *Pool) GPUs(ctx context.Context) ([]string, error) {
	result, err := p.probe(ctx, Process{OnHost: true})
	return result.GPUs, err
}

// probe runs a process that says what CUDA shows it. It fails unless a worker could run in the same place.
func (p *Pool) probe(ctx context.Context, place Process) (worker.ProbeResult, error) {
	var result worker.ProbeResult
	place.Role = probeRole
	child, err := p.Start(ctx, place)
	if err != nil {
		return result, err
	}
	stopWatching := context.AfterFunc(ctx, func() { child.conn.Close() })
	defer stopWatching()
	_ = child.conn.SetReadDeadline(time.Now().Add(probeTimeout)) // a closed connection fails the read below
	readErr := json.NewDecoder(child).Decode(&result)
	exitErr := child.Close()
	switch {
	case readErr != nil && exitErr != nil:
		return result, exitErr
	case readErr != nil:
		return result, fmt.Errorf("CUDA did not answer: %w", readErr)
	case len(result.GPUs) == 0:
		return result, errors.New("CUDA shows no GPU")
	case child.PID == 0:
		return result, errors.New("its processes cannot be seen from gpusoak's PID namespace")
	}
	return result, nil
}
