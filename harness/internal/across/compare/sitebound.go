package compare

import (
	"cmp"
	"slices"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/record"
	"github.com/gpusoak/gpusoak/harness/result"
)

// heapDoubt holds a pass against each site that leaked. A heap's pass is bounded by the hour,
// so each old leak is scaled to the pace that its trigger had in the new run.
func heapDoubt(failure, pass RunFinding) doubt {
	sites := slices.DeleteFunc(mergedSites(failure.Finding), func(s result.Site) bool { return !leaks(&s) })
	if len(sites) == 0 {
		least := failure.PerHour.Low * paceShare(failure, pass)
		return boundDoubt(hourlyBound(pass.Finding), least, UnitOf(pass.Finding), "/h")
	}
	var d doubt
	for _, s := range sites {
		d = cmp.Or(d, siteDoubt(&s, failure, pass))
	}
	return d
}

func siteDoubt(old *result.Site, failure, pass RunFinding) doubt {
	if !tracesHeap(pass, old.Heap) {
		return doubt{"the old leak is in the " + old.Heap + " heap, which the new run did not trace", traceBoth}
	}
	share := paceShare(failure.atSite(old), pass)
	if share == 0 {
		event := catalog.TriggerName(old.Trigger.Name).Describe().Event
		return doubt{"the new run had no " + event + ", and the old one did", runAsBefore}
	}
	growth := result.Interval{High: pass.RulesOut}
	if same := findSite(mergedSites(pass.Finding), *old); same != nil && same.PerHour != nil {
		growth = *same.PerHour
	}
	d := boundDoubt(growth, old.PerHour.Low*share, UnitOf(pass.Finding), "/h")
	if d.given() {
		d.why += " (at " + siteName(old) + ")"
	}
	return d
}

// tracesHeap takes a site's heap.
func tracesHeap(f RunFinding, heap string) bool {
	way := heap
	if heap == "malloc" || heap == "mmap" {
		way = string(record.Native)
	}
	return slices.Contains(traceOf(f.agent()).Ways, way)
}

// paceShare is what an old leak would grow by in an hour of the new run, as a share of its old rate.
func paceShare(failure, after RunFinding) float64 {
	if failure.Trigger != nil {
		name := catalog.TriggerName(failure.Trigger.Name)
		if oldPace := failure.pace(name); oldPace > 0 {
			return after.pace(name) / oldPace
		}
	}
	return 1 / loadFactor(after, failure)
}

// pace is a trigger's events in an hour of the agent's. It is zero for one that a result does not count.
func (f RunFinding) pace(name catalog.TriggerName) float64 {
	events := float64(eventCounts(f.In)[name])
	if name == catalog.Poll {
		events = float64(traceOf(f.agent()).Polls)
	}
	if f.hours() <= 0 {
		return 0
	}
	return events / f.hours()
}

// isGone reports whether the new run would have shown a site's old leak. Is may be nil.
func isGone(was, is *result.Site, before, after RunFinding) bool {
	switch {
	case after.Verdict == result.Pass:
		return !siteDoubt(was, before, after).given()
	case after.Verdict != result.Fail, is != nil && is.PerHour != nil, mayBeUnlisted(was, after.Finding):
		return false
	}
	// A heap that still fails elsewhere has no bound, so it must have had as much of the trigger.
	exposure := paceShare(before.atSite(was), after) * after.hours()
	return tracesHeap(after, was.Heap) && exposure >= sameLengthShare*before.hours()
}
