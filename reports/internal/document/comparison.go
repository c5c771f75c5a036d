package document

import (
	"cmp"
	"slices"

	"github.com/gpusoak/gpusoak/harness/result"
)

// OfComparison is the report of a comparison of two runs, or of two fleets.
func OfComparison(c *result.Comparison, layout Layout) Document {
	if c.New.Fleet != nil {
		return fleetComparison(c).document(layout, layout.limits())
	}
	before := cmp.Or(c.Old.Result, &result.Result{})
	after := cmp.Or(c.New.Result, &result.Result{})

	m := ofChanges("comparison", c.Verdict, c.Findings)
	switch {
	case !c.Simulated:
	case before.Simulated == after.Simulated:
		m.markSimulated("Both runs")
	case before.Simulated:
		m.markSimulated("The old run")
	default:
		m.markSimulated("The new run")
	}
	m.facts = Facts{
		{"Old", describeRun(c.Old.Path, before)},
		{"New", describeRun(c.New.Path, after)},
	}
	if layout.Format == HTML {
		m.charts = comparisonCharts(c.Pairs, before, after)
	}
	sites := comparedSites(c.Sites)
	sites.Remarks = ownHoursRemarks(before, after)
	rates := comparedRates(c.Pairs)
	rates.Remarks = sites.Remarks
	m.details = []Block{
		differences(c.Differences),
		changedVerdicts(c.Pairs),
		sites,
		comparedNamespaces(before, after),
		comparedLevels(c.Pairs),
		rates,
		comparedLatency(before, after),
		comparedContexts(before, after),
	}
	return m.document(layout, layout.limits())
}

func describeRun(path string, r *result.Result) string {
	heading := runHeading(r)
	var period string
	if r.Run != nil {
		period = lengthAndStart(r.Run)
	}
	about := join(", ", heading.Name, period, prefixed("driver ", nodeOf(r).Driver))
	return path + ": " + about + "; " + heading.Headline()
}

func differences(all []result.Difference) Table {
	t := newTable("What differs", textColumn("Fact"), textColumn("Old"), textColumn("New"))
	for _, d := range all {
		t.add(d.Fact, cmp.Or(d.Old, missing), cmp.Or(d.New, missing))
	}
	return t
}

// pairName gives both names of an agent that was renamed between the runs.
func pairName(p result.Pair) string {
	f := cmp.Or(p.New, p.Old)
	name := subjectMetric(f.Subject, f.Metric)
	if p.Old != nil && p.Old.Subject != f.Subject {
		name += " (was " + p.Old.Subject + ")"
	}
	return name
}

func changedVerdicts(pairs []result.Pair) Table {
	t := newTable("Checks", textColumn("Check"), textColumn("Subject"), verdictColumn("Old"), verdictColumn("New"))
	t.Note = "Those that fail or changed. Advisory findings are left out unless they fail."
	cell := func(f *result.Finding) string {
		if f == nil {
			return missing
		}
		return findingStatus(*f).String()
	}
	for _, p := range pairs {
		f := cmp.Or(p.New, p.Old)
		changed := f != nil && !f.Advisory && cell(p.Old) != cell(p.New)
		if changed && !onlyNewlyChecked(p) || eitherFails(p) {
			t.add(f.Check, pairName(p), cell(p.Old), cell(p.New))
		}
	}
	return t
}

// onlyNewlyChecked is true of a pass of one of the checks that older results lack.
func onlyNewlyChecked(p result.Pair) bool {
	return p.Old == nil && p.New.Verdict == result.Pass &&
		slices.Contains([]string{checkAgentLimit, checkAgentPage}, p.New.Check)
}

func eitherFails(p result.Pair) bool {
	fails := func(f *result.Finding) bool { return f != nil && f.Verdict == result.Fail }
	return fails(p.Old) || fails(p.New)
}

// mainLeakPairs returns the pairs whose figures are worth a reader's time: each
// agent's memory or heap, and whatever else leaks in either run.
func mainLeakPairs(pairs []result.Pair) []result.Pair {
	return slices.DeleteFunc(slices.Clone(pairs), func(p result.Pair) bool {
		if p.Old == nil || p.New == nil || p.New.Check != checkLeak {
			return true
		}
		return p.New.Advisory && !eitherFails(p)
	})
}

// comparedLevels includes the observers' memory, which is what NVML costs a monitor.
func comparedLevels(pairs []result.Pair) Table {
	t := newTable("Memory levels",
		textColumn("Subject"), numberColumn("Old"), numberColumn("New"), numberColumn("Difference"))
	t.Note = "The median of the last half of each run."
	for _, p := range pairs {
		if p.Old == nil || p.New == nil || findingUnit(*p.New) != bytesUnit || p.New.Metric == result.Files {
			continue
		}
		if p.Old.Level > 0 && p.New.Level > 0 {
			t.add(pairName(p), size(p.Old.Level), size(p.New.Level), signed(bytesUnit, p.New.Level-p.Old.Level))
		}
	}
	return t
}

func comparedRates(pairs []result.Pair) Table {
	t := newTable("Growth",
		textColumn("Subject"), numberColumn("Old"), numberColumn("New"),
		numberColumn("Difference"), numberColumn("95% interval"))
	t.Note = "The 95% interval is that of the difference: when it holds zero, the runs cannot be told apart."
	for _, p := range mainLeakPairs(pairs) {
		if p.PerHour == nil || p.Old.PerHour == nil || p.New.PerHour == nil {
			continue
		}
		unit := findingUnit(*p.New)
		t.add(
			pairName(p), rate(unit, p.Old.PerHour.Value), rate(unit, p.New.PerHour.Value),
			signed(unit, p.PerHour.Value)+"/h", bounds(unit, *p.PerHour)+"/h")
	}
	return t
}

func comparedNamespaces(before, after *result.Result) Table {
	const oldCell, newCell, noteCell = 2, 3, 4
	t := newTable("PID namespaces",
		textColumn("Call"), textColumn("From"), textColumn("Old"), textColumn("New"), textColumn("Note"))
	t.Note = namespacesNote
	for side, r := range []*result.Result{before, after} {
		for _, b := range driverOf(r).Behaviour {
			t.rowFor(b.Call, b.Vantage)[oldCell+side] = b.Namespace
		}
	}
	for _, row := range t.Rows {
		inBoth := row[oldCell] != missing && row[newCell] != missing
		row[noteCell] = textIf(inBoth && row[oldCell] != row[newCell], "← changed")
	}
	return t
}

func comparedLatency(before, after *result.Result) Table {
	const oldMedianCell, oldP99Cell = 1, 3
	t := newTable("NVML latency",
		textColumn("Call"), numberColumn("Old median"), numberColumn("New median"),
		numberColumn("Old p99"), numberColumn("New p99"))
	for side, r := range []*result.Result{before, after} {
		for _, l := range driverOf(r).Latency {
			row := t.rowFor(l.Call)
			row[oldMedianCell+side] = duration(l.MedianSeconds)
			row[oldP99Cell+side] = duration(l.P99Seconds)
		}
	}
	return t
}

func comparedContexts(before, after *result.Result) Table {
	t := newTable("Context overhead", numberColumn("Old"), numberColumn("New"), numberColumn("Difference"))
	t.Note = "The GPU memory that NVML adds to each worker's allocation."
	oldBytes := driverOf(before).ContextBytes
	newBytes := driverOf(after).ContextBytes
	switch {
	case oldBytes > 0 && newBytes > 0:
		t.add(size(oldBytes), size(newBytes), signed(bytesUnit, newBytes-oldBytes))
	case oldBytes > 0:
		t.add(size(oldBytes), missing, "")
	case newBytes > 0:
		t.add(missing, size(newBytes), "")
	}
	return t
}
