package sim

import (
	"context"
	"io"

	"github.com/gpusoak/gpusoak/workloads/sim/internal/agent"
)

// Agent runs a small GPU monitor until ctx ends, and then returns nil. It is
// healthy unless args plant leaks in it; "--help" writes its usage to stdout.
// It uses whichever NVML the loader finds, real or simulated.
//
// Give it a process to itself: it tunes the Go runtime, and what it leaks stays leaked.
//
// Not for outside use: run the command gpusoak sim-agent instead.
func Agent(ctx context.Context, args []string, stdout io.Writer) error {
	return agent.Run(ctx, args, stdout)
}
