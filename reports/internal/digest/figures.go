package digest

import (
	"github.com/gpusoak/gpusoak/harness/result"
	"github.com/gpusoak/gpusoak/reports/internal/table"
)

// Figures are the measurements behind a finding, for a reader who asks how sure it is.
func Figures(f result.Finding) []table.Fact {
	var figures []table.Fact
	add := func(label, value string) {
		if value != "" {
			figures = append(figures, table.Fact{Label: label, Value: value})
		}
	}
	if f.PerHour != nil {
		add("Growth", Rate(f.Metric, f.PerHour.Value))
		add("95% interval", bounds(f.Metric, *f.PerHour))
	}
	if f.Trigger != nil {
		add("Driven by", Cost(f.Metric, *f.Trigger))
	}
	add("Driven by", around("", Join(" or ", f.Candidates...), " (not separated)"))
	if l := f.Limit; l != nil && l.Hours <= 0 {
		add("Limit", f.Metric.Format(l.Bytes)+", already reached")
	} else if l != nil {
		latest := "never"
		if l.HoursHigh > 0 {
			latest = Duration(l.HoursHigh * 3600)
		}
		add("Limit", f.Metric.Format(l.Bytes)+" in "+Duration(l.Hours*3600)+" ("+Duration(l.HoursLow*3600)+" to "+latest+")")
	}
	add("Rules out", when(f.RulesOut > 0 && f.Verdict != result.Fail, "over "+Rate(f.Metric, f.RulesOut)))
	add("Needs", when(f.NeedHours > 0, "a run of "+Duration(f.NeedHours*3600)))
	add("Samples", when(f.Samples > 0, Whole(f.Samples)))
	return figures
}

// Rate writes growth for each hour.
func Rate(m result.Metric, perHour float64) string { return m.Format(perHour) + "/h" }

func bounds(m result.Metric, i result.Interval) string {
	return m.Format(i.Low) + " to " + Rate(m, i.High)
}

// Cost writes the growth for each event of a trigger, as in "6 KiB per GPU process".
func Cost(m result.Metric, t result.Trigger) string {
	return m.Format(t.PerEvent.Value) + " per " + EventName(t.Name)
}

// EventName is what a trigger counts.
func EventName(trigger string) string {
	switch trigger {
	case "time":
		return "second"
	case "load":
		return "busy GPU second"
	case "process":
		return "GPU process"
	}
	return trigger
}

// Costs lists what each kind of event costs, for the findings that did not pass.
func Costs(r *result.Result) table.Table {
	t := table.Table{Title: "Growth by trigger", Columns: []table.Column{
		table.Words("File"), table.Words("Subject"), table.Words("Metric"), table.Words("For each"),
		table.Numbers("Growth"), table.Numbers("95% interval"), table.Words("Note"),
	}}
	for _, f := range With(r.Findings, Fail, Inconclusive, Accepted) {
		for _, cost := range f.Costs {
			each := cost.PerEvent
			t.Add(Origin(r, f.Source), f.Subject, MetricName(f.Metric), EventName(cost.Name), f.Metric.Format(each.Value),
				f.Metric.Format(each.Low)+" to "+f.Metric.Format(each.High), when(f.Trigger != nil && f.Trigger.Name == cost.Name, "main trigger"))
		}
	}
	return t
}
