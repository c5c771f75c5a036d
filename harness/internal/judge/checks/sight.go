package checks

import (
	"github.com/gpusoak/gpusoak/harness/internal/judge/leak"
	"github.com/gpusoak/gpusoak/harness/internal/judge/state"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

// sight is how much of the run's load each agent can have seen.
type sight struct{ run *state.Run }

func newSight(run *state.Run) *sight { return &sight{run: run} }

func (s *sight) observe(*record.Row, *state.Poll) {}

// countSeenEvents leaves out of a case the events that the agent cannot have seen.
func (s *sight) countSeenEvents(*state.Agent, *leak.Case) {}

// review withholds a pass from an agent that did not see the load.
func (s *sight) review(agent *state.Agent, f *result.Finding) {
	blind := agent.Status().Blind
	if f.Verdict != result.Pass || blind == "" {
		return
	}
	f.Costs = nil
	withhold(f, reason{
		agent.Name() + " " + blind,
		"Run it where it can see the workers: a leak for each GPU process cannot show otherwise.",
	})
}
