package compare

import (
	"fmt"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/result"
)

// sameSpeedRatio is as far as two speeds may be apart and count as one. What an agent reaches varies with the machine.
const sameSpeedRatio = 1.25

// agent is the zero value if the subject is no agent.
func (f RunFinding) agent() result.Agent {
	for _, a := range f.In.Agents {
		if a.Name == f.Subject {
			return a
		}
	}
	return result.Agent{}
}

// Speed is the subject's hours for each real one.
func (f RunFinding) Speed() float64 { return speedOf(f.agent()) }

func speedOf(a result.Agent) float64 {
	if a.Speed == nil {
		return 1
	}
	return max(1, a.Speed.Reached)
}

// ranFaster reports whether one speed is clearly above another.
func ranFaster(a, b float64) bool { return a > sameSpeedRatio*b }

func speedsDiffer(a, b float64) bool { return ranFaster(a, b) || ranFaster(b, a) }

// hours is how long the subject was sampled by its own clock, which its rates are in. Zero is unknown.
func (f RunFinding) hours() float64 {
	if speed := f.agent().Speed; speed != nil && speed.Hours > 0 {
		return speed.Hours
	}
	return f.realHours()
}

// followsOwnClock reports whether a leak speeds up with its agent's timers. Load from outside does not.
func followsOwnClock(f *result.Finding) bool {
	return drivenByTime(f) || f.Trigger != nil && catalog.TriggerName(f.Trigger.Name) == catalog.Poll
}

// speedFactor is how many times more of the same outside load falls in an hour of the new run's agent, and at least 1.
func speedFactor(before, after RunFinding) float64 { return max(1, before.Speed()/after.Speed()) }

// describeSpeed is as in "58× (60× asked)".
func describeSpeed(a result.Agent) string {
	if a.Speed == nil {
		return "1×"
	}
	return fmt.Sprintf("%.0f× (%d× asked)", speedOf(a), a.Speed.Asked)
}

// askedSpeed is zero for an agent that was not to be sped up.
func askedSpeed(a result.Agent) int {
	if a.Speed == nil {
		return 0
	}
	return a.Speed.Asked
}
