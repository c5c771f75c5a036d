package compare

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

const (
	// sameLengthShare of a run's length counts as all of it. Runs of one scenario differ by a few percent.
	sameLengthShare = 0.9
	// pausesSeen is how many of a leak's longest pauses a shorter run must last, since a pass rests on its last half.
	pausesSeen = 2
)

// enduranceChecks pass when nothing went wrong, which says more the longer and the busier the run was.
var enduranceChecks = []string{
	catalog.AgentAliveCheck, catalog.AgentLimitCheck, catalog.AgentPageCheck, catalog.DriverHealthCheck,
}

// eventCounts has how many events a run had, for each trigger that its result counts.
func eventCounts(r *result.Result) map[catalog.TriggerName]int {
	counts := map[catalog.TriggerName]int{catalog.Process: r.Counts.Processes, catalog.Scrape: r.Counts.Scrapes}
	for _, action := range r.Actions {
		counts[catalog.TriggerName(action.Name)] = action.Done
	}
	return counts
}

// fixDoubt says why a pass does not show that a failure is gone.
func fixDoubt(failure, pass RunFinding) doubt {
	switch {
	case HasRate(failure.Finding):
		return rateDoubt(failure, pass)
	case failure.Check == catalog.LeakCheck, slices.Contains(enduranceChecks, failure.Check):
		hours := failure.realHours()
		// If the failure is what ended the old run, a little less is not as much.
		if failure.In.Complete {
			hours *= sameLengthShare
		}
		return cmp.Or(missingLoad(failure.In, pass.In), lengthDoubt(failure, pass, hours))
	}
	return doubt{}
}

// rateDoubt is fixDoubt for a leak that has a rate.
func rateDoubt(failure, pass RunFinding) doubt {
	// Even a leak that grows with time may begin only once there has been load.
	return cmp.Or(
		missingLoad(failure.In, pass.In),
		growthDoubt(failure, pass, 1/loadFactor(pass, failure)),
		stepDoubt(failure.overAllSites(), pass))
}

// stepDoubt allows for a leak that comes in steps, and so can stay out of a short run altogether.
// The run is measured in the trigger's events where those are counted, and otherwise in time.
func stepDoubt(failure, pass RunFinding) doubt {
	s := failure.series()
	if failure.Trigger != nil && len(s.Events) > 0 {
		name := catalog.TriggerName(failure.Trigger.Name)
		events, counted := eventCounts(pass.In)[name]
		least := min(sameLengthShare*slices.Max(s.Events), pausesSeen*longestPause(s, s.Events))
		switch {
		case counted && float64(events) < least:
			const format = "the old leak may take %.0f of its events (%s) to show, and the new run had %d"
			return doubt{fmt.Sprintf(format, least, name.Describe().Event, events), runAsLong}
		case counted:
			return doubt{}
		}
	}
	pauseHours := longestPause(s, s.Seconds) / secondsPerHour
	return lengthDoubt(failure, pass, min(sameLengthShare*failure.realHours(), pausesSeen*pauseHours))
}

// missingLoad names a kind of load that only the old run had.
func missingLoad(before, after *result.Result) doubt {
	oldCounts := eventCounts(before)
	newCounts := eventCounts(after)
	for _, name := range slices.Sorted(maps.Keys(oldCounts)) {
		if oldCounts[name] > 0 && newCounts[name] == 0 {
			return doubt{"the new run had no " + name.Describe().Event + ", and the old one did", runAsBefore}
		}
	}
	return changedAction(before, after)
}

// servers match the part of a URL in which two runs of one test may differ.
var servers = regexp.MustCompile(`https?://[^/\s]*`)

// changedAction finds an action that kept its name and did something else, such as to ask for another path.
func changedAction(before, after *result.Result) doubt {
	for _, was := range before.Actions {
		for _, is := range after.Actions {
			if is.Name == was.Name && servers.ReplaceAllString(is.Does, "") != servers.ReplaceAllString(was.Does, "") {
				why := fmt.Sprintf("the action %q was %s, and is now %s", was.Name, was.Does, is.Does)
				return doubt{why, runAsBefore}
			}
		}
	}
	return doubt{}
}

// lengthDoubt takes the real hours of the old run that its failure may take to show. The new run must
// match them by the agent's clock, and by the real one too unless the failure is known to follow the agent's.
func lengthDoubt(failure, pass RunFinding, leastHours float64) doubt {
	const format = "the new run lasted %s, and the old failure may take %s to show"
	spedUp := failure.Speed() > 1 || pass.Speed() > 1
	if pass.realHours() < leastHours && (!spedUp || !followsOwnClock(failure.Finding)) {
		return doubt{fmt.Sprintf(format, words.Hours(pass.realHours()), words.Hours(leastHours)), runAsLong}
	}
	if !spedUp || leastHours <= 0 {
		return doubt{}
	}
	leastOwn := leastHours * failure.hours() / failure.realHours()
	if pass.hours() >= leastOwn {
		return doubt{}
	}
	why := "by the agent's clock " + fmt.Sprintf(format, words.Hours(pass.hours()), words.Hours(leastOwn))
	return doubt{why, "Run for as long as the old run, at the same speed."}
}

// longestPause is the longest stretch of an axis over which the floor of a series did not rise.
// The floor at a point is the lowest value from there on.
func longestPause(s result.Series, axis []float64) float64 {
	values := s.Values
	if len(s.Held) == len(values) {
		values = s.Held
	}
	floor := math.Inf(1)
	var until, longest float64
	for i := min(len(values), len(axis)) - 1; i >= 0; i-- {
		if values[i] < floor {
			floor = values[i]
			until = axis[i]
		}
		longest = max(longest, until-axis[i])
	}
	return longest
}
