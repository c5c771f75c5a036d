package scenarios

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gpusoak/gpusoak/scenarios/internal/quantity"
	"github.com/gpusoak/gpusoak/scenarios/internal/schedule"
	"github.com/gpusoak/gpusoak/scenarios/internal/wording"
)

const (
	samplesPerRest = 4                      // so that one late sample does not hide the level at rest
	fastestFitted  = 100 * time.Millisecond // faster sampling starts to load the agent that it watches
	sampleStep     = 25 * time.Millisecond  // keeps a fitted interval round
	livesPerPhase  = 3                      // so that a short phase still ends and replaces its processes
)

// Length is the time of all phases and rests. Warm-up and once phases count one
// time, and a waited-for job with no duration counts as nothing.
func (s *Scenario) Length() time.Duration { return s.schedule().Length() }

// Fit changes the phases, rests and repeats so that Length is total, to within a
// millisecond. Shortening also lowers Sample and churn lifetimes to suit. After
// an error the scenario is unchanged.
func (s *Scenario) Fit(total time.Duration) error {
	if len(s.Phases) == 0 {
		return errors.New("a scenario with no phases cannot be fitted to a duration")
	}
	timing := s.schedule()
	if least := timing.Least(); total < least {
		return fmt.Errorf("%s is too short for scenario %s; the least is %s",
			quantity.FormatDuration(total), wording.Quote(s.Name), quantity.FormatDuration(least))
	}
	if longest := max(total, timing.Length()); longest > schedule.Longest {
		return fmt.Errorf("%s is too long for a run; the most is %s",
			quantity.FormatDuration(longest), quantity.FormatDuration(schedule.Longest))
	}

	timing, shortened := timing.Fit(total)
	s.Rest = timing.Rest
	s.Repeat = timing.Repeat
	s.Phases = slices.Clone(s.Phases) // a copy of the scenario keeps its own timing
	for i, phase := range timing.Phases {
		s.Phases[i].Duration = phase.Length
	}
	if shortened {
		s.scaleDownIntervals()
	}
	return nil
}

// scaleDownIntervals shortens the sample interval and churn lifetimes to suit shortened phases and rests.
func (s *Scenario) scaleDownIntervals() {
	shortest := s.Rest
	for i, phase := range s.Phases {
		if shortest == 0 || phase.Duration < shortest {
			shortest = phase.Duration
		}
		if phase.Churn != nil {
			churn := *phase.Churn
			churn.Lifetime = min(churn.Lifetime, (phase.Duration / livesPerPhase).Truncate(time.Millisecond))
			s.Phases[i].Churn = &churn
		}
	}
	fitted := (shortest / samplesPerRest).Truncate(sampleStep)
	s.Sample = min(s.Sample, max(fitted, fastestFitted))
}

func (s *Scenario) schedule() schedule.Schedule {
	timing := schedule.Schedule{Rest: max(s.Rest, 0), Repeat: max(s.Repeat, 1)}
	for _, phase := range s.Phases {
		role := schedule.Repeated
		if phase.Warmup {
			role = schedule.Warmup
		} else if phase.Once {
			role = schedule.Once
		}
		timing.Phases = append(timing.Phases, schedule.Phase{Role: role, Length: max(phase.Duration, 0)})
	}
	return timing
}
