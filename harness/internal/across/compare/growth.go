package compare

import (
	"fmt"
	"math"

	"github.com/gpusoak/gpusoak/harness/internal/catalog"
	"github.com/gpusoak/gpusoak/harness/internal/words"
	"github.com/gpusoak/gpusoak/harness/result"
)

const (
	// fasterShare is how much faster a leak must be, at the low end of the
	// difference. A run's interval covers only its own noise, and one leak's
	// rate also moves from run to run.
	fasterShare = 0.25
	// A level must rise by both of these. A collector's timing moves a heap by
	// a tenth, and a few more threads or arenas add several MiB to a small process.
	levelShare = 0.2
	levelBytes = 16 * catalog.MiB

	secondsPerHour = 3600
)

// RunFinding is a finding, with the result that it is from.
type RunFinding struct {
	*result.Finding
	In *result.Result
}

// realHours is how long the subject was sampled. Zero is unknown.
func (f RunFinding) realHours() float64 {
	if f.In.Run != nil {
		return f.In.Run.Seconds / secondsPerHour
	}
	seconds := f.series().Seconds
	if len(seconds) == 0 {
		return 0
	}
	return (seconds[len(seconds)-1] - seconds[0]) / secondsPerHour
}

// series is empty if the result has none for the finding.
func (f RunFinding) series() result.Series {
	for _, s := range f.In.Series {
		if s.Subject == f.Subject && s.Metric == f.Metric && s.Source == f.Source {
			return s
		}
	}
	return result.Series{}
}

// reclaimableGrowth is how much of the level is resident memory that keeps rising and can be reclaimed,
// as a mapped log does. The rate leaves that out. It is taken from the last half, which start-up is not in.
func (f RunFinding) reclaimableGrowth() float64 {
	s := f.series()
	if len(s.Held) == 0 || len(s.Held) != len(s.Values) {
		return 0
	}
	reclaimable := func(i int) float64 { return s.Values[i] - s.Held[i] }
	return 2 * max(0, reclaimable(len(s.Held)-1)-reclaimable(len(s.Held)/2))
}

// HasRate reports whether f is a leak finding whose growth was measured. It may be nil.
func HasRate(f *result.Finding) bool {
	return f != nil && f.Check == catalog.LeakCheck && f.PerHour != nil
}

// HasLeakRate reports whether f is a leak whose rate is compared between runs. That of CPU time or
// of latency is not: the same work takes longer on a slower or a busier machine.
func HasLeakRate(f *result.Finding) bool {
	if !HasRate(f) || f.Verdict != result.Fail {
		return false
	}
	unit := catalog.Unit(UnitOf(f))
	return unit != catalog.Percent && unit != catalog.Seconds
}

// HasLevel reports whether f has a level of memory that is compared between runs. An advisory
// one is not, such as an observer's: one healthy driver maps more than another. Nor is
// the size of files, which follows how long they have been written to.
func HasLevel(f *result.Finding) bool {
	return HasRate(f) && !f.Advisory && f.Level > 0 && catalog.Unit(UnitOf(f)) == catalog.Bytes &&
		f.Metric != result.Files
}

// subtract is a minus b. The runs are independent, so the margins add in quadrature.
func subtract(a, b result.Interval) result.Interval {
	value := a.Value - b.Value
	return result.Interval{
		Value: value,
		Low:   value - math.Hypot(a.Value-a.Low, b.High-b.Value),
		High:  value + math.Hypot(a.High-a.Value, b.Value-b.Low),
	}
}

func scale(i result.Interval, factor float64) result.Interval {
	return result.Interval{Value: i.Value * factor, Low: i.Low * factor, High: i.High * factor}
}

// clearlyRose reports whether a rate surely rose by enough to matter.
func clearlyRose(before, after result.Interval) bool {
	return subtract(after, before).Low > fasterShare*math.Abs(before.Value)
}

// drivenByTime reports whether a leak grows by the clock, whatever the load.
func drivenByTime(f *result.Finding) bool {
	return f.Trigger != nil && catalog.TriggerName(f.Trigger.Name) == catalog.Time
}

// SameLoad reports whether two leaks are driven by the same kind of load.
func SameLoad(a, b *result.Finding) bool {
	return a.Trigger != nil && b.Trigger != nil && a.Trigger.Name == b.Trigger.Name && !drivenByTime(a)
}

// eventName completes "6 KiB per ...". An event that is counted goes by its trigger's name.
func eventName(name catalog.TriggerName) string {
	trigger := name.Describe()
	if trigger.Timed {
		return trigger.Label
	}
	return string(name)
}

// loadFactor is how many times more load an hour the new run had, and at least 1. A
// quicker node churns more processes, and the same leak then grows more an hour.
func loadFactor(before, after RunFinding) float64 {
	if followsOwnClock(after.Finding) || before.hours() <= 0 || after.hours() <= 0 {
		return 1
	}
	factor := speedFactor(before, after)
	newCounts := eventCounts(after.In)
	for name, oldEvents := range eventCounts(before.In) {
		if oldEvents > 0 {
			oldPerHour := float64(oldEvents) / before.hours()
			newPerHour := float64(newCounts[name]) / after.hours()
			factor = max(factor, newPerHour/oldPerHour)
		}
	}
	return factor
}

// hasKnownPace reports whether loadFactor can allow for how often a leak's trigger came. If it can,
// the hourly rate also shows a second leak beside that one. Timed events come no faster than the clock.
func hasKnownPace(f RunFinding) bool {
	name := catalog.TriggerName(f.Trigger.Name)
	_, counted := eventCounts(f.In)[name]
	return counted || name.Describe().Timed
}

// Faster reports whether a leak that both runs have has sped up, and says how the two rates compare.
func Faster(before, after RunFinding, oldName string) (faster bool, summary string) {
	before = before.overAllSites()
	after = after.overAllSites()
	amount := UnitOf(after.Finding).Format
	describe := func(oldRate, newRate result.Interval, per string) string {
		difference := subtract(newRate, oldRate)
		return fmt.Sprintf("%s grows by %s against %s in %s: a difference of %s (95%% interval %s to %s).",
			after.Subject, amount(newRate.Value)+per, amount(oldRate.Value)+per, oldName,
			amount(difference.Value)+per, amount(difference.Low), amount(difference.High))
	}
	if SameLoad(before.Finding, after.Finding) {
		faster = clearlyRose(before.Trigger.PerEvent, after.Trigger.PerEvent)
		hoursAlike := hasKnownPace(before) && hasKnownPace(after) && !speedsDiffer(before.Speed(), after.Speed())
		if faster || !hoursAlike {
			perEvent := " per " + eventName(catalog.TriggerName(after.Trigger.Name))
			return faster, describe(before.Trigger.PerEvent, after.Trigger.PerEvent, perEvent)
		}
	}

	summary = describe(*before.PerHour, *after.PerHour, "/h")
	if before.Speed() > 1 || after.Speed() > 1 {
		summary += " The hours are the agent's own."
	}
	factor := loadFactor(before, after)
	faster = clearlyRose(scale(*before.PerHour, factor), *after.PerHour)
	if !faster && clearlyRose(*before.PerHour, *after.PerHour) {
		summary += fmt.Sprintf(" It had %.1f times the load, which explains that.", factor)
	}
	return faster, summary
}

// rateChange compares a leak that both runs fail for.
func rateChange(before, after RunFinding, oldName string) result.Change {
	faster, summary := Faster(before, after, oldName)
	if atSite, siteSummary := fasterSite(before, after, oldName); atSite && !faster {
		faster = true
		summary = siteSummary
	}
	if faster {
		c := NewChange(result.Worse, RateCheck, after.Finding, summary)
		c.Next = after.Next
		return c
	}
	if slower, _ := Faster(after, before, oldName); slower {
		return NewChange(result.Better, RateCheck, after.Finding, summary)
	}
	return NewChange(result.Same, RateCheck, after.Finding, summary)
}

// LevelMargin is the least rise from a level that matters, in bytes.
func LevelMargin(level float64) float64 { return max(levelShare*level, levelBytes) }

// LevelChange says how the memory level moved. A series that still grows has no
// one level, so only the rise that growth cannot explain counts.
func LevelChange(before, after RunFinding, oldName string) result.Change {
	oldHours := before.hours()
	if before.Verdict != result.Pass {
		oldHours = max(oldHours, after.hours()) // it might have gone on rising
	}
	growth := max(0, before.PerHour.High)*oldHours + max(0, after.PerHour.High)*after.hours()
	growth += after.reclaimableGrowth()
	rise := after.Level - before.Level
	margin := LevelMargin(before.Level)

	levels := fmt.Sprintf("%s holds %s against %s in %s (%+.0f%%)",
		after.Subject, words.Bytes(after.Level), words.Bytes(before.Level), oldName, 100*rise/before.Level)
	change := func(direction result.Direction, ending string) result.Change {
		return NewChange(direction, LevelCheck, after.Finding, levels+ending)
	}
	switch {
	case rise > margin && ranFaster(after.Speed(), before.Speed()),
		-rise > margin && ranFaster(before.Speed(), after.Speed()):
		return change(result.Noted, ", but the runs had different speeds, and caches fill by the agent's clock.")
	case rise-growth > margin:
		c := change(result.Worse, ", and growth during the runs does not explain it.")
		c.Next = "Look at what changed in the agent or its settings, and at whether its memory limit still fits."
		return c
	case rise > margin:
		return change(result.Noted, ", but it had not settled, and growth during the runs may explain that.")
	case -rise > margin && before.Verdict == result.Pass && after.Verdict == result.Pass:
		return change(result.Better, ".")
	}
	return change(result.Same, ".")
}

// growthChanges compares the sites, the rates and the levels of one of a comparison's pairs, if it has them.
func growthChanges(p result.Pair, c *result.Comparison, oldName string) []result.Change {
	before, after := sidesOf(p, c)
	changes := SiteChange(before, after, oldName)
	if HasLeakRate(before.Finding) && HasLeakRate(after.Finding) {
		changes = append(changes, rateChange(before, after, oldName))
	}
	// An old run that was cut off may not have got past its warm-up.
	if HasLevel(before.Finding) && HasLevel(after.Finding) && before.In.Complete {
		changes = append(changes, LevelChange(before, after, oldName))
	}
	return changes
}
