package document

import "github.com/gpusoak/gpusoak/harness/result"

// figures are the measurements behind a finding, for a reader who asks how sure it is.
func figures(f result.Finding, speed float64) Facts {
	unit := findingUnit(f)
	var facts Facts
	if f.PerHour != nil {
		facts.add("Growth", rate(unit, f.PerHour.Value))
		facts.add("95% interval", bounds(unit, *f.PerHour)+"/h")
	}
	if f.Trigger != nil {
		facts.add("Driven by", cost(unit, *f.Trigger))
	}
	facts.add("Driven by", suffixed(join(" or ", f.Candidates...), " (not separated)"))
	if f.Limit != nil {
		facts.add("Limit", timeToLimit(unit, *f.Limit))
	}
	if f.RulesOut > 0 && f.Verdict != result.Fail {
		facts.add("Rules out", "over "+rate(unit, f.RulesOut))
	}
	if len(facts) > 0 && speed > 1 {
		facts.add("Hours", "its own, at "+timesAsFast(speed)+" speed")
	}
	if f.NeedHours > 0 {
		facts.add("Needs", "a run of "+duration(f.NeedHours*hour))
	}
	if f.Samples > 0 {
		facts.add("Samples", Whole(f.Samples))
	}
	return facts
}

// timeToLimit is as in "512 MiB in 4h 36m (4h 15m to 5h)".
func timeToLimit(unit result.Unit, limit result.Forecast) string {
	level := unit.Format(limit.Bytes)
	if limit.Hours <= 0 {
		return level + ", already reached"
	}
	earliest := duration(limit.HoursLow * hour)
	latest := "never"
	if limit.HoursHigh > 0 {
		latest = duration(limit.HoursHigh * hour)
	}
	return level + " in " + duration(limit.Hours*hour) + inParentheses(earliest+" to "+latest)
}

// cost is the growth for each event of a trigger, as in "6 KiB per GPU process".
func cost(unit result.Unit, t result.Trigger) string {
	return unit.Format(t.PerEvent.Value) + " per " + eventName(t.Name)
}

// costs lists what each kind of event costs, for the open findings.
func (r run) costs() Block {
	t := newTable("Growth by trigger",
		textColumn("File"), textColumn("Subject"), textColumn("Metric"), textColumn("For each"),
		numberColumn("Growth"), numberColumn("95% interval"), textColumn("Note"))
	for _, f := range r.open() {
		unit := findingUnit(f)
		for _, trigger := range f.Costs {
			isMain := f.Trigger != nil && f.Trigger.Name == trigger.Name
			t.add(
				fileLabel(r.Result, f.Source), f.Subject, metricName(f.Metric), eventName(trigger.Name),
				unit.Format(trigger.PerEvent.Value), bounds(unit, trigger.PerEvent), textIf(isMain, "main trigger"))
		}
	}
	return t
}
