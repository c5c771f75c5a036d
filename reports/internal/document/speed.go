package document

import (
	"slices"

	"github.com/gpusoak/gpusoak/harness/result"
)

// ownTime follows a rate or a length of time that is by a sped-up agent's clock.
const ownTime = " of its own time"

// speedOf is the agent's hours for each real one. It is 1 for a subject that was not sped up.
func speedOf(r *result.Result, subject string) float64 {
	for _, a := range r.Agents {
		if a.Name == subject && a.Speed != nil {
			return max(1, a.Speed.Reached)
		}
	}
	return 1
}

// timesAsFast is as in "60×", and is empty for a subject that was not sped up.
func timesAsFast(speed float64) string { return textIf(speed > 1, number(speed)+"×") }

// ownHoursNote is empty for a subject that was not sped up.
func ownHoursNote(r *result.Result, subject string) string {
	return prefixed("rates are in its own hours, at ", suffixed(timesAsFast(speedOf(r, subject)), " speed"))
}

// ownHoursRemarks is a sentence that names the agents that were sped up in any of the runs, if there are some.
func ownHoursRemarks(runs ...*result.Result) []string {
	var names []string
	for _, r := range runs {
		for _, a := range r.Agents {
			if speedOf(r, a.Name) > 1 && !slices.Contains(names, a.Name) {
				names = append(names, a.Name)
			}
		}
	}
	if len(names) == 0 {
		return nil
	}
	return []string{"For " + some(names) + ": rates are in the agent's own hours, which were sped up."}
}

// spedUp reports whether a track's agent was sped up in any run.
func spedUp(track result.Track) bool {
	return slices.ContainsFunc(track.Points, func(p result.TrackPoint) bool { return p.Speed > 1 })
}
