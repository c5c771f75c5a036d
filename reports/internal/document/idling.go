package document

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/gpusoak/gpusoak/harness/result"
)

// idlingOf is never nil.
func idlingOf(r *result.Result) *result.Idling { return cmp.Or(driverOf(r).Idle, &result.Idling{}) }

// idleStretches lists the stretches of idling in order of time. If there is no room for all, it lists the largest.
func (r run) idleStretches() Block {
	idling := idlingOf(r.Result)
	t := newTable("Idle stretches",
		numberColumn("PID"), textColumn("Process"), textColumn("GPU"), numberColumn("From"), numberColumn("Length"),
		numberColumn("Held"), numberColumn("GiB-hours"), textColumn("Note"))
	t.Note = "Each time that a process held GPU memory unused for the grace of " + duration(idling.GraceSeconds) +
		" or longer. GiB-hours are of the whole length."

	shown := slices.SortedStableFunc(slices.Values(idling.Stretches), compareStretches)
	shown = shown[:min(len(shown), r.most.stretches)]
	slices.SortStableFunc(shown, func(a, b result.IdleStretch) int {
		return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.PID, b.PID))
	})
	for _, s := range shown {
		held := "unknown"
		amount := missing
		if s.Bytes > 0 {
			held = size(s.Bytes)
			amount = gibHours(s.GiBHours)
		}
		note := join(", ", textIf(s.AtEnd, "until the end"), textIf(s.Ignored, "ignored"),
			textIf(s.CutOff, "job run again"))
		t.add(strconv.Itoa(s.PID), s.Name, r.gpuIndex(s.GPU), duration(s.From), duration(s.Seconds), held, amount, note)
	}
	t.Omitted = idling.Omitted + len(idling.Stretches) - len(shown)
	t.Remarks = []string{idlingTotal(idling)}
	return t
}

func isExcused(s result.IdleStretch) bool { return s.Ignored || s.CutOff }

// compareStretches puts those that count first, and among them the largest.
func compareStretches(a, b result.IdleStretch) int {
	switch {
	case isExcused(a) == isExcused(b):
		return cmp.Compare(b.GiBHours, a.GiBHours)
	case isExcused(a):
		return 1
	}
	return -1
}

func idlingTotal(idling *result.Idling) string {
	return "In all " + gibHours(idling.GiBHours) + " GiB-hours" +
		textIf(slices.ContainsFunc(idling.Stretches, isExcused), ", without those that are ignored or were run again") +
		textIf(idling.UnsureGiBHours > 0, ", and perhaps "+gibHours(idling.UnsureGiBHours)+" more") +
		textIf(idling.BudgetGiBHours > 0, "; the budget is "+gibHours(idling.BudgetGiBHours)) + "."
}

// addTenants takes a GPU's series of tenants' memory. The findings on idling lead to the first GPU that had any.
func (c *charter) addTenants(s result.Series) {
	c.tenants = append(c.tenants, s)
	c.ids[keyOf(s)] = "tenants-" + strconv.Itoa(len(c.tenants))
	c.widenTimeRange(s)
	isOnGPU := func(stretch result.IdleStretch) bool { return stretch.GPU == s.Subject }
	if !slices.ContainsFunc(idlingOf(c.result).Stretches, isOnGPU) {
		return
	}
	for _, f := range c.result.Findings {
		if f.Check == checkIdleHolder {
			c.ids[findingKey(f)] = cmp.Or(c.ids[findingKey(f)], c.ids[keyOf(s)])
		}
	}
}

// tenantCharts has a stack for each GPU of who held its memory, with the stretches of idling hatched.
func (r run) tenantCharts() Block {
	var rows [][]Chart
	for _, s := range r.charts.tenants {
		chart := stacked(r.charts.timeline(s), s)
		chart.Title = "Who held the memory of GPU " + r.gpuIndex(s.Subject)
		chart.Y.Label = metricName(result.GPUMemory)
		chart.Shaded = r.charts.shaded
		chart.Caption = hatchIdling(chart.Layers, s.Subject, idlingOf(r.Result))
		rows = append(rows, []Chart{chart})
	}
	if len(rows) == 0 {
		return Panels{}
	}
	return Panels{{Rows: rows}}
}

// hatchIdling marks a GPU's stretches on its layers, and gives the chart's caption.
func hatchIdling(layers []Trace, gpu string, idling *result.Idling) string {
	hatched := false
	incomplete := idling.Omitted > 0
	for _, s := range idling.Stretches {
		if s.GPU != gpu {
			continue
		}
		at := slices.IndexFunc(layers, func(layer Trace) bool { return layer.Label == s.Part })
		if at < 0 {
			incomplete = true
			continue
		}
		layers[at].Idle = append(layers[at].Idle, Numbers{s.From, s.From + s.Seconds})
		hatched = true
	}
	return join(" ",
		textIf(hatched, "A process is hatched where it was idle for "+duration(idling.GraceSeconds)+" or longer."),
		textIf(incomplete, "Not every stretch of idling is hatched."))
}
