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
	levelBytes = 16 << 20
)

// Reading is a leak finding with the result that it is from.
type Reading struct {
	*result.Finding
	In *result.Result
}

// hours is how long the subject was sampled.
func (r Reading) hours() float64 {
	if r.In.Run != nil {
		return r.In.Run.Seconds / 3600
	}
	for _, s := range r.In.Series {
		if n := len(s.Seconds); n > 0 && s.Subject == r.Subject && s.Metric == r.Metric && s.Source == r.Source {
			return (s.Seconds[n-1] - s.Seconds[0]) / 3600
		}
	}
	return 0
}

// Measured reports whether f is a leak finding with a rate.
func Measured(f *result.Finding) bool {
	return f != nil && f.Check == catalog.LeakCheck && f.PerHour != nil
}

// Footprint reports whether the level of f is held against a run. An observer's
// is not: one healthy driver maps more than another.
func Footprint(f *result.Finding) bool {
	return Measured(f) && !f.Advisory && f.Level > 0 && (f.Metric == result.Memory || f.Metric == result.GPUMemory)
}

// less is a minus b. The runs are independent, so the margins add in quadrature.
func less(a, b result.Interval) result.Interval {
	value := a.Value - b.Value
	return result.Interval{
		Value: value,
		Low:   value - math.Hypot(a.Value-a.Low, b.High-b.Value),
		High:  value + math.Hypot(a.High-a.Value, b.Value-b.Low),
	}
}

func exceeds(now, then result.Interval) bool {
	return less(now, then).Low > fasterShare*math.Abs(then.Value)
}

// SameEvent reports whether two leaks are driven by the same kind of load.
func SameEvent(a, b *result.Finding) bool {
	return a.Trigger != nil && b.Trigger != nil && a.Trigger.Name == b.Trigger.Name && a.Trigger.Name != string(catalog.Time)
}

// busier is how many times more load an hour the new run had, and at least 1. A
// quicker node churns more processes, and the same leak then grows more an hour.
func busier(then, now Reading) float64 {
	factor := 1.0
	if now.Trigger != nil && now.Trigger.Name == string(catalog.Time) || then.hours() <= 0 || now.hours() <= 0 {
		return factor
	}
	before, after := then.In.Counts, now.In.Counts
	for _, n := range [][2]int{{before.Processes, after.Processes}, {before.Scrapes, after.Scrapes}} {
		if n[0] > 0 {
			factor = max(factor, float64(n[1])/now.hours()/(float64(n[0])/then.hours()))
		}
	}
	return factor
}

// Faster reports whether a leak that both readings have has sped up, and says
// how the two compare. The first is from where.
func Faster(then, now Reading, where string) (bool, string) {
	size := now.Metric.Format
	sentence := func(a, b result.Interval, unit string) string {
		d := less(b, a)
		return fmt.Sprintf("%s grows by %s%s against %s%[3]s in %[5]s: a difference of %s%[3]s (95%% interval %[7]s to %s).",
			now.Subject, size(b.Value), unit, size(a.Value), where, size(d.Value), size(d.Low), size(d.High))
	}
	if SameEvent(then.Finding, now.Finding) && exceeds(now.Trigger.PerEvent, then.Trigger.PerEvent) {
		event := now.Trigger.Name
		if event == string(catalog.Load) {
			event = "busy GPU second"
		}
		return true, sentence(then.Trigger.PerEvent, now.Trigger.PerEvent, " per "+event)
	}
	text, factor, rate := sentence(*then.PerHour, *now.PerHour, "/h"), busier(then, now), *then.PerHour
	faster := exceeds(*now.PerHour, result.Interval{Value: rate.Value * factor, Low: rate.Low * factor, High: rate.High * factor})
	if !faster && exceeds(*now.PerHour, rate) {
		text += fmt.Sprintf(" It had %.1f times the load, which explains that.", factor)
	}
	return faster, text
}

// LevelMargin is the least rise from a level that matters.
func LevelMargin(level float64) float64 { return max(levelShare*level, levelBytes) }

// Level says how the memory level moved from that in where. A series that still
// grows has no one level, so only the rise that growth cannot explain counts.
func Level(then, now Reading, where string) result.Change {
	span := then.hours()
	if then.Verdict != result.Pass {
		span = max(span, now.hours()) // it might have gone on rising
	}
	growth := max(0, then.PerHour.High)*span + max(0, now.PerHour.High)*now.hours()
	rise, margin := now.Level-then.Level, LevelMargin(then.Level)
	summary := fmt.Sprintf("%s holds %s against %s in %s (%+.0f%%)", now.Subject, words.Bytes(now.Level), words.Bytes(then.Level), where, 100*rise/then.Level)
	switch {
	case rise-growth > margin:
		c := Say(result.Worse, LevelCheck, now.Finding, summary+", and growth during the runs does not explain it.")
		c.Next = "Look at what changed in the agent or its settings, and at whether its memory limit still fits."
		return c
	case rise > margin:
		return Say(result.Noted, LevelCheck, now.Finding, summary+", but it had not settled, and growth during the runs may explain that.")
	case -rise > margin && then.Verdict == result.Pass && now.Verdict == result.Pass:
		return Say(result.Better, LevelCheck, now.Finding, summary+".")
	}
	return Say(result.Same, LevelCheck, now.Finding, summary+".")
}

func growthChanges(then, now Reading, where string) []result.Change {
	var changes []result.Change
	if then.Verdict == result.Fail && now.Verdict == result.Fail {
		faster, text := Faster(then, now, where)
		direction := result.Same
		if slower, _ := Faster(now, then, where); faster {
			direction = result.Worse
		} else if slower {
			direction = result.Better
		}
		c := Say(direction, RateCheck, now.Finding, text)
		if faster {
			c.Next = now.Next
		}
		changes = append(changes, c)
	}
	// A run that was cut off may not have got past its warm-up.
	if Footprint(then.Finding) && Footprint(now.Finding) && then.In.Complete {
		changes = append(changes, Level(then, now, where))
	}
	return changes
}
