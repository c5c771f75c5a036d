package fit

import "slices"

// Set holds the indexes of some triggers, in ascending order. No method changes it.
type Set []int

// Has reports whether a trigger is in the set.
func (s Set) Has(trigger int) bool { return slices.Contains(s, trigger) }

// With is the set with these triggers added.
func (s Set) With(triggers ...int) Set {
	union := slices.Concat(s, triggers)
	slices.Sort(union)
	return slices.Compact(union)
}

// Where has the members that pass a test.
func (s Set) Where(test func(trigger int) bool) (members Set) {
	for _, trigger := range s {
		if test(trigger) {
			members = append(members, trigger)
		}
	}
	return members
}

// Any reports whether some member passes a test.
func (s Set) Any(test func(trigger int) bool) bool { return slices.ContainsFunc(s, test) }

// All reports whether every member passes a test.
func (s Set) All(test func(trigger int) bool) bool { return len(s.Where(test)) == len(s) }
