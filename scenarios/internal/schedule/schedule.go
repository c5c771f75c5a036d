// Package schedule fits phases, rests and repeats to a total length. It knows
// only durations, not what runs in them.
package schedule

import (
	"slices"
	"time"
)

// Longest bounds a schedule far below the overflow of time.Duration.
const Longest = 3650 * 24 * time.Hour

// MostRepeats bounds the repeats that a file or Fit may ask for.
const MostRepeats = 1_000_000

// Role says how often a phase runs, and so how it is fitted.
type Role int

// The roles. Warmup and Once phases run one time.
const (
	Repeated Role = iota
	Warmup
	Once
)

// Phase is the timing of one phase.
type Phase struct {
	Role   Role
	Length time.Duration // zero is open-ended
}

// Schedule is the timing of a run. A rest follows every phase.
type Schedule struct {
	Phases []Phase
	Rest   time.Duration
	Repeat int // at least 1
}

// Length is the time of all phases and rests, or just over Longest if it is more.
func (s Schedule) Length() time.Duration {
	var total time.Duration
	for _, phase := range s.Phases {
		runs := s.runs(phase)
		// In floating point, because the exact product could overflow.
		estimate := (float64(phase.Length) + float64(s.Rest)) * float64(runs)
		if estimate > float64(Longest-total)+float64(time.Second) {
			return Longest + 1
		}
		total += (phase.Length + s.Rest) * runs
	}
	return total
}

func (s Schedule) runs(phase Phase) time.Duration {
	if phase.Role == Repeated {
		return time.Duration(s.Repeat)
	}
	return 1
}

// sum adds up one run of each phase of a role, without rests.
func (s Schedule) sum(role Role) (length time.Duration, count int) {
	for _, phase := range s.Phases {
		if phase.Role == role {
			length += phase.Length
			count++
		}
	}
	return length, count
}

func (s Schedule) clone() Schedule {
	s.Phases = slices.Clone(s.Phases)
	return s
}

// Fit returns a schedule of the given length, which must lie between Least
// and Longest, and reports whether it had to shorten phases or rests.
func (s Schedule) Fit(total time.Duration) (fitted Schedule, shortened bool) {
	s = s.limitOpenPhases(total)
	switch excess := s.Length() - total; {
	case excess.Abs() < time.Millisecond:
		return s, false
	case excess > 0:
		return s.shorten(total), true
	}
	return s.lengthen(total), false
}

// limitOpenPhases gives the open-ended phases the time that the others leave,
// and at least half of the total.
func (s Schedule) limitOpenPhases(total time.Duration) Schedule {
	s = s.clone()
	var runs time.Duration
	for _, phase := range s.Phases {
		if phase.Length == 0 {
			runs += s.runs(phase)
		}
	}
	room := max(total-s.Length(), total/2)
	for i, phase := range s.Phases {
		if phase.Length == 0 {
			s.Phases[i].Length = max(room/runs, shortestPhase)
		}
	}
	return s
}

// absorbRemainder gives what rounding left over to the longest phase of the main role.
func (s Schedule) absorbRemainder(total time.Duration) {
	main := s.longest(s.mainRole())
	runs := s.runs(*main)
	main.Length += (total - s.Length()) / runs

	// The total rarely divides by the repeats. So that both are round, the phase is
	// rounded up to a millisecond at the cost of a warm-up that is long enough to spare it.
	warmup := s.longest(Warmup)
	if warmup != nil && runs > 1 && warmup.Length > shortestPhase+runs*time.Second/10 {
		main.Length = (main.Length + time.Millisecond - 1).Truncate(time.Millisecond)
		warmup.Length += total - s.Length()
	}
}

// longest is nil if no phase has the role.
func (s Schedule) longest(role Role) *Phase {
	var longest *Phase
	for i, phase := range s.Phases {
		if phase.Role == role && (longest == nil || phase.Length > longest.Length) {
			longest = &s.Phases[i]
		}
	}
	return longest
}

// mainRole is the role whose phases take up a change of length.
func (s Schedule) mainRole() Role {
	for _, role := range []Role{Repeated, Once} {
		if s.longest(role) != nil {
			return role
		}
	}
	return Warmup
}

// scale multiplies a length, down to whole milliseconds so that it prints well.
func scale(length time.Duration, factor float64) time.Duration {
	return time.Duration(min(float64(length)*factor, float64(Longest))).Truncate(time.Millisecond)
}
