// Package timetable fits phases, rests and repeats to a total length. It knows
// only durations, not what runs in them.
package timetable

import (
	"slices"
	"time"
)

// Longest bounds a timetable far below the overflow of time.Duration.
const Longest = 3650 * 24 * time.Hour

// MostRepeats bounds the repeats that a file or Fit may ask for.
const MostRepeats = 1_000_000

// Role says how often a phase runs, and so how it is fitted.
type Role int

// Warmup and Once phases run one time.
const (
	Repeated Role = iota
	Warmup
	Once
)

// Phase is one line of a timetable.
type Phase struct {
	Role   Role
	Length time.Duration // zero is open-ended
}

// Timetable is the timing of a run. A rest follows every phase.
type Timetable struct {
	Phases []Phase
	Rest   time.Duration
	Repeat int // at least 1
}

// Length is the time of all phases and rests, or just over Longest if it is more.
func (t Timetable) Length() time.Duration {
	var total time.Duration
	for _, phase := range t.Phases {
		runs := t.runs(phase)
		if (float64(phase.Length)+float64(t.Rest))*float64(runs) > float64(Longest-total)+float64(time.Second) {
			return Longest + 1
		}
		total += (phase.Length + t.Rest) * runs
	}
	return total
}

func (t Timetable) runs(phase Phase) time.Duration {
	if phase.Role == Repeated {
		return time.Duration(t.Repeat)
	}
	return 1
}

// sum adds up one run of each phase of a role, without rests.
func (t Timetable) sum(role Role) (length time.Duration, count int) {
	for _, phase := range t.Phases {
		if phase.Role == role {
			length += phase.Length
			count++
		}
	}
	return length, count
}

func (t Timetable) clone() Timetable {
	t.Phases = slices.Clone(t.Phases)
	return t
}

// Fit returns a timetable of the given length, which must lie between Least
// and Longest, and reports whether it had to shorten phases or rests.
func (t Timetable) Fit(total time.Duration) (fitted Timetable, shortened bool) {
	t = t.limitOpenPhases(total)
	switch excess := t.Length() - total; {
	case excess.Abs() < time.Millisecond:
		return t, false
	case excess > 0:
		return t.shorten(total), true
	}
	return t.lengthen(total), false
}

// limitOpenPhases gives the open-ended phases the time that the others leave,
// and at least half of the total.
func (t Timetable) limitOpenPhases(total time.Duration) Timetable {
	t = t.clone()
	var runs time.Duration
	for _, phase := range t.Phases {
		if phase.Length == 0 {
			runs += t.runs(phase)
		}
	}
	room := max(total-t.Length(), total/2)
	for i, phase := range t.Phases {
		if phase.Length == 0 {
			t.Phases[i].Length = max(room/runs, leastStretch)
		}
	}
	return t
}

// settle gives what rounding left over to the longest phase of the main role.
func (t Timetable) settle(total time.Duration) {
	main := t.longest(t.mainRole())
	runs := t.runs(*main)
	main.Length += (total - t.Length()) / runs

	// The total rarely divides by the repeats. A warm-up that will not miss a
	// millisecond for each makes both the phase and the total round.
	if warmup := t.longest(Warmup); warmup != nil && runs > 1 && warmup.Length > leastStretch+runs*time.Second/10 {
		main.Length = (main.Length + time.Millisecond - 1).Truncate(time.Millisecond)
		warmup.Length += total - t.Length()
	}
}

// longest is nil if no phase has the role.
func (t Timetable) longest(role Role) *Phase {
	var longest *Phase
	for i, phase := range t.Phases {
		if phase.Role == role && (longest == nil || phase.Length > longest.Length) {
			longest = &t.Phases[i]
		}
	}
	return longest
}

// mainRole is the role whose phases take up a change of length.
func (t Timetable) mainRole() Role {
	for _, role := range []Role{Repeated, Once} {
		if t.longest(role) != nil {
			return role
		}
	}
	return Warmup
}

// scale multiplies a length, down to whole milliseconds so that it prints well.
func scale(length time.Duration, factor float64) time.Duration {
	return time.Duration(min(float64(length)*factor, float64(Longest))).Truncate(time.Millisecond)
}
