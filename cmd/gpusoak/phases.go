package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/gpusoak/gpusoak/scenarios"
)

// The shape of a watch with actions, which is then fitted to its length. An action gets most of
// each repeat, as its events are the evidence. The idle phase is what tells them from time.
const (
	actionRepeats = 5
	actionPhase   = 10 * time.Second
	idlePhase     = 4 * time.Second
	actionRest    = 2 * time.Second

	// By default a fifth of such a watch is its warm-up, in which caches fill under the actions. A long
	// watch has no need of more, as its first repeat is not judged either, and it may be stopped at any time.
	warmUpParts   = 5
	longestWarmUp = 2 * time.Minute
	// A traced watch needs a warm-up too, after which tracemalloc starts. A tenth is enough for imports.
	tracedWarmUpParts = 10
)

// watchScenario has one phase with no load, or else a phase for each action and an idle one.
// The warm-up is part of the length, and zero is the default.
func watchScenario(length, warmUp time.Duration, actions []scenarios.Action) (*scenarios.Scenario, error) {
	if warmUp >= length {
		return nil, errors.New("--warmup is part of --duration, and would leave nothing to judge")
	}
	s := &scenarios.Scenario{Version: 1, Name: "watch", Repeat: 1, Sample: watchSample(length)}
	if len(actions) == 0 {
		if warmUp > 0 {
			s.Phases = append(s.Phases, scenarios.Phase{Name: "warm-up", Duration: warmUp, Warmup: true})
		}
		s.Phases = append(s.Phases, scenarios.Phase{Name: "watch", Duration: length - warmUp})
		return s, nil
	}

	s.Repeat = actionRepeats
	s.Rest = actionRest
	for _, action := range actions {
		s.Phases = append(s.Phases, scenarios.Phase{Name: action.Name, Duration: actionPhase, Action: &action})
	}
	s.Phases = append(s.Phases, scenarios.Phase{Name: "idle", Duration: idlePhase})
	warmUp = cmp.Or(warmUp, min(length/warmUpParts, longestWarmUp).Truncate(time.Millisecond))
	if err := s.Fit(length - warmUp); err != nil {
		return nil, fmt.Errorf("after the warm-up, %w", err)
	}

	// A rest follows each of these too, and comes out of its share unless it is long beside that.
	share := (warmUp / time.Duration(len(actions))).Truncate(time.Millisecond)
	each := max(share, s.Sample)
	if share >= 2*s.Rest {
		each = share - s.Rest
	}
	var warmUps []scenarios.Phase
	for _, action := range actions {
		name := "warm-up"
		if len(actions) > 1 {
			name += "-" + action.Name
		}
		warmUps = append(warmUps, scenarios.Phase{Name: name, Duration: each, Warmup: true, Action: &action})
	}
	s.Phases = slices.Concat(warmUps, s.Phases)
	return s, nil
}

// watchSample is once a second, or up to ten times as often if a short watch needs that to get a hundred samples.
func watchSample(length time.Duration) time.Duration {
	return min(time.Second, max(100*time.Millisecond, length/100).Round(time.Millisecond))
}

// addActions gives each action a phase at the end of a scenario's repeats, and one in its warm-up if it has one.
func addActions(s *scenarios.Scenario, actions []scenarios.Action) error {
	const longPhase = 30 * time.Second // agent-leak has a churn of 50 s, and other phases of 10 s
	if len(actions) > 0 && s.Repeat == 1 {
		return fmt.Errorf("the phases of %s do not repeat, so no growth could be put down to an action: "+
			"use agent-leak or gpusoak watch", s.Name)
	}
	hasWarmUp := slices.ContainsFunc(s.Phases, func(p scenarios.Phase) bool { return p.Warmup })
	for _, action := range actions {
		isTaken := func(p scenarios.Phase) bool {
			return p.Name == action.Name || p.Action != nil && p.Action.Name == action.Name
		}
		if slices.ContainsFunc(s.Phases, isTaken) {
			return fmt.Errorf("%s already has a phase or an action called %s: add yours to the file",
				s.Name, action.Name)
		}
		if hasWarmUp {
			name := "warm-up-" + action.Name
			warmUp := scenarios.Phase{Name: name, Duration: actionPhase, Warmup: true, Action: &action}
			s.Phases = append(s.Phases, warmUp)
		}
		s.Phases = append(s.Phases, scenarios.Phase{Name: action.Name, Duration: longPhase, Action: &action})
	}
	return nil
}
