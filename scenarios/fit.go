package scenarios

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gpusoak/gpusoak/scenarios/internal/quantity"
	"github.com/gpusoak/gpusoak/scenarios/internal/timetable"
	"github.com/gpusoak/gpusoak/scenarios/internal/wording"
)

const (
	samplesPerRest = 4                      // so that one late sample does not cost a rest its floor
	fastestFitted  = 100 * time.Millisecond // faster sampling starts to load the agent that it watches
	sampleStep     = 25 * time.Millisecond  // keeps a fitted interval round
	livesPerPhase  = 3                      // so that a short phase still turns its processes over
)

// Length is the time of all phases and rests. Warm-up and once phases count one
// time, and a waited-for job with no duration counts as nothing.
func (s *Scenario) Length() time.Duration { return s.timetable().Length() }

// Fit changes the phases, rests and repeats so that Length is total, to within a
// millisecond. Shortening also lowers Sample and churn lifetimes to suit. After
// an error the scenario is unchanged.
func (s *Scenario) Fit(total time.Duration) error {
	if len(s.Phases) == 0 {
		return errors.New("a scenario with no phases cannot be fitted to a duration")
	}
	table := s.timetable()
	if least := table.Least(); total < least {
		return fmt.Errorf("%s is too short for scenario %s; the least is %s",
			quantity.FormatDuration(total), wording.Quote(s.Name), quantity.FormatDuration(least))
	}
	if longest := max(total, table.Length()); longest > timetable.Longest {
		return fmt.Errorf("%s is too long for a run; the most is %s",
			quantity.FormatDuration(longest), quantity.FormatDuration(timetable.Longest))
	}

	table, shortened := table.Fit(total)
	s.Rest, s.Repeat = table.Rest, table.Repeat
	s.Phases = slices.Clone(s.Phases) // a copy of the scenario keeps its own timing
	for i, phase := range table.Phases {
		s.Phases[i].Duration = phase.Length
	}
	if shortened {
		s.quicken()
	}
	return nil
}

// quicken scales down what happens inside phases and rests that have shrunk.
func (s *Scenario) quicken() {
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
	s.Sample = min(s.Sample, max((shortest/samplesPerRest).Truncate(sampleStep), fastestFitted))
}

func (s *Scenario) timetable() timetable.Timetable {
	table := timetable.Timetable{Rest: max(s.Rest, 0), Repeat: max(s.Repeat, 1)}
	for _, phase := range s.Phases {
		role := timetable.Repeated
		if phase.Warmup {
			role = timetable.Warmup
		} else if phase.Once {
			role = timetable.Once
		}
		table.Phases = append(table.Phases, timetable.Phase{Role: role, Length: max(phase.Duration, 0)})
	}
	return table
}
