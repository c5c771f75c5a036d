package cli

import (
	"cmp"
	"errors"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/gpusoak/gpusoak/scenarios"
)

// tracing holds the flags that change how a launched agent runs.
type tracing struct {
	trace         bool
	speed         int
	fastWallClock bool
}

func (f *tracing) bind(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.trace, "trace", false, "find a launched agent's leaks by the line that allocates")
	Value(cmd, &f.speed, "speed", "N", parseSpeed, "run a launched agent's timers this many times fast, up to 1000")
	flags.BoolVar(&f.fastWallClock, "fast-wall-clock", false,
		"with --speed, its time of day runs fast too; that can make its answers wrong")
}

func parseSpeed(text string) (int, error) {
	speed, err := strconv.Atoi(text)
	if err != nil || speed < 1 {
		return 0, errors.New("use a whole number from 1, such as 100")
	}
	return speed, nil
}

// apply gives the flags to each agent that is launched, and fails if none is.
func (f *tracing) apply(agents []scenarios.Agent) error {
	if *f == (tracing{}) {
		return nil
	}
	applied := false
	for i := range agents {
		agent := &agents[i]
		if len(agent.Command) == 0 && agent.Image == "" {
			continue
		}
		applied = true
		agent.Trace = agent.Trace || f.trace
		agent.Speed = cmp.Or(f.speed, agent.Speed)
		agent.FastWallClock = agent.FastWallClock || f.fastWallClock
	}
	if !applied {
		return errors.New("--trace and --speed are for an agent that gpusoak launches: " +
			"give its command after --, or its --image")
	}
	return nil
}
